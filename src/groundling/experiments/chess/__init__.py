"""Photographs of a chess board."""
