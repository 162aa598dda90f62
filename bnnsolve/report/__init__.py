"""A run in words and in pictures."""
