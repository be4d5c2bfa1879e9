"""Scenes and examples: reading, writing, validation and splits."""
