"""Splitting a dataset, and inspecting one for problems and leaks."""
