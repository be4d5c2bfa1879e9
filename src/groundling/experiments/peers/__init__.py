"""Other systems on the same tasks."""
