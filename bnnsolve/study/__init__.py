"""The backpropagation and regularisation study: the real-valued yardstick."""
