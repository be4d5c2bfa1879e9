"""How readings and meanings are learned together from answers alone."""
