"""Counts, quantifiers, superlatives and questions, learned from answers alone."""
