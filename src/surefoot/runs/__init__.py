"""Starting, containing, watching and reading a run."""
