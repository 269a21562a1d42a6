"""Rehearse: propose several ideas, and run the one that a judge expects to do best."""

COMMANDS = {"On any log": {"cliff": "Score a judge on pairs of past experiments."}}
