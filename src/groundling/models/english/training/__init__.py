"""Builds the ready model from the generator, and teaches it new words from examples."""
