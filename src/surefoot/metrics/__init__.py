"""Scores, curves and failures, from a run's output and files."""
