"""The names, numbers and units on a line of output."""
