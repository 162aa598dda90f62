"""The study compares ways to regularise an ordinary network that learns by backpropagation."""
