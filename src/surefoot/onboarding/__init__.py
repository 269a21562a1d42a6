"""Getting a project ready for its first study."""
