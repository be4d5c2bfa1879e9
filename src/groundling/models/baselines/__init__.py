"""The models that the paper compares with neural event semantics."""
