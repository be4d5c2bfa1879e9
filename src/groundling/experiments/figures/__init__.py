"""The NES paper's figures."""
