"""Chairs-in-Context (Achlioptas, Fan, Hawkins, Goodman and Guibas 2019), as it is released."""
