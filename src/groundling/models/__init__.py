"""Models by name: built and trained by their recipes, saved and loaded."""
