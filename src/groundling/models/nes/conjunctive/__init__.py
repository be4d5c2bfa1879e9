"""Neural event semantics in which a sentence is "exists" over "and"."""
