"""Models behind an API, through pydantic-ai."""
