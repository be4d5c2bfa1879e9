"""Explanations and reports as text, HTML and plots."""
