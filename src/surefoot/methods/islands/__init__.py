"""Islands: several lines of search on one task."""

COMMANDS = {"Around a study": {"leaderboard": "Rank the study's islands, with intervals and ties."}}
