"""Networks as source code: a contest submission, or inference for a microcontroller."""
