"""Generators of scenes and sentences with exact truth."""
