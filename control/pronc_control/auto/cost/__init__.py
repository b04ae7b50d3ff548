"""From samples to convex stage costs. It knows nothing of the plant model."""
