"""Regions, and the encoders that turn them into event values."""
