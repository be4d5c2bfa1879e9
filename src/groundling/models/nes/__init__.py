"""Neural event semantics (Buch, Fei-Fei and Goodman, 2021)."""
