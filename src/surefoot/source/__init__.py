"""Finding settings, seeds and protected lines in the user's code."""
