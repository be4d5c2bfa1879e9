"""Drawn furniture with parts, and the phrases that tell one piece from others."""
