"""The outer loop: changing course when the search stalls."""
