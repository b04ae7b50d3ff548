"""Stored steps: a row for each, blocks of rows, and the history that they make."""
