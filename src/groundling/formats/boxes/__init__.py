"""Labelling tools' exports."""
