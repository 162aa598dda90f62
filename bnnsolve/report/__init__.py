"""This package reports on a run, in words and in pictures."""
