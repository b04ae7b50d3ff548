"""Connects equipment to a session, as one TOML file describes it."""
