"""Islands: several lines of search on one task."""
