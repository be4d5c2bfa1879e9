"""Paths, archives, size limits, and outputs that are whole or absent."""
