"""Records and the four seams: data, with no I/O."""
