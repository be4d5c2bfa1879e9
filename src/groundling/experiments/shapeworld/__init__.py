"""The original ShapeWorld's own files."""
