"""Scoring a judge on pairs of past experiments."""
