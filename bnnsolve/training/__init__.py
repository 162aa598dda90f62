"""From rows to a verified result: one run, several restarts, or cross-validation."""
