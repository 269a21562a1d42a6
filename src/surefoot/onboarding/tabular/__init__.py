"""Starting from nothing but tables: `init --data` makes the splits, a scorer, and a config with no baseline."""
