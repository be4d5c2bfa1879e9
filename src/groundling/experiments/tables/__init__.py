"""The NES paper's tables, on Chairs-in-Context."""
