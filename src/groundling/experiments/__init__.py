"""Recipes for `groundling reproduce`."""
