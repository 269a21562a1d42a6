"""Finding a project's seeds, and giving each run its own."""
