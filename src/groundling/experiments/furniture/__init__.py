"""A reference game about drawn furniture."""
