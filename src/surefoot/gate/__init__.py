"""Noise, verdicts and the reported gain. All of it is pure."""
