"""Whatever supplies ideas and edits."""
