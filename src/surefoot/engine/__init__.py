"""Planning jobs, doing them and recording their results."""
