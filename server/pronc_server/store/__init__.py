"""Durable sessions, in SQLite or PostgreSQL. docs/storage.md describes the format."""
