"""What a study remembers, computed from its history."""
