"""CLEVR: long questions, learned from their answers alone."""
