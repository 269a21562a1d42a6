"""The journal, the private git store and the workspaces."""
