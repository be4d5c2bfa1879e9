"""Event values and their cache."""
