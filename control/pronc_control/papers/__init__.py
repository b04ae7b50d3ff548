"""The papers' algorithms, composed from shared parts."""
