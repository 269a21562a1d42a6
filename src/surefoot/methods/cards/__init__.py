"""Cards: written insights that pass from task to task."""

COMMANDS = {"Across tasks": {"cards": "Show insight cards, and check their files."}}
