"""Questions about named boxes that have exact answers, written apart from the generator."""
