"""Rehearse: propose several ideas, and run the one that a judge expects to do best."""
