"""Scenes and regions ranked by a text, and the lexicon as a table."""
