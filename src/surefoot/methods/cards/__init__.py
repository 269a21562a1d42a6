"""Cards: written insights that pass from task to task."""
