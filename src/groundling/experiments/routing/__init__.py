"""Routing learned from labels, and its ablation."""
