"""What a model met in training, learned from the data and kept in its card."""
