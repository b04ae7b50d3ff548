"""Plants with a bill to lower, outputs to keep in range, and things known in advance."""
