"""Runs on a Ray cluster. Only `connection` imports Ray."""
