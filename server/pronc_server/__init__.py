"""The service: sessions, their store, the gRPC stream, metrics and the live page."""
