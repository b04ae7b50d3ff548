"""The HTTP side: the live page and its data, the metrics, and the health check."""
