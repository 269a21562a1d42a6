"""The clean copies in which jobs work."""
