"""Simulated plants, their comparators, and the papers' experiments."""
