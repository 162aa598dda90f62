"""From a table to a network's inputs and class numbers."""
