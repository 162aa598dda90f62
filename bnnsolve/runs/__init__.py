"""What a run leaves on disk: its weights, its record, and perhaps a new best.txt."""
