"""What a person reads about a study."""
