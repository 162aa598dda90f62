"""Models for other solvers, and their answers as verified weights."""
