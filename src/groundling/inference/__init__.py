"""Answers and their explanations, as data."""
