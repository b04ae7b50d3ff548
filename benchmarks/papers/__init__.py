"""Measurements of the papers' kinds beyond `pronc experiments`."""
