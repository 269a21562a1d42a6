"""Which trial to build on, and which idea to run."""
