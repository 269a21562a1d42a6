"""Finding the code that reports the metric, and noticing a change to it."""
