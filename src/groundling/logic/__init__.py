"""Formulas as data, and their exact truth in a symbolic scene. No word is known here."""
