"""Coding-agent programs, run headless with the user's own login."""
