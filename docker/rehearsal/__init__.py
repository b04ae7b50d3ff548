"""Builds the images and runs compose.yaml's services where there is no Docker engine."""
