"""A tree search's memory: how a move's parent and its other children did, and why any of them crashed."""
