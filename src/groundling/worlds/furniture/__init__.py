"""Drawn furniture with parts, and reference games about it, laid out as Chairs-in-Context is."""
