"""An agent left to itself, with its own notes and its own choice of solution."""
