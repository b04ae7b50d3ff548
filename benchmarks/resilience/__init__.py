"""Kills, pauses and restarts parts of the service under load, and audits what is left."""
