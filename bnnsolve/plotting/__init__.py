"""Pictures of runs, and what they share with the study's report."""
