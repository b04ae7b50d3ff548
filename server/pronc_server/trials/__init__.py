"""Trials on the server: starting and stopping them, and reporting what they measured."""
