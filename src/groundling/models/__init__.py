"""Models by name, saved and loaded."""
