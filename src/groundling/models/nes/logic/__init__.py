"""Neural event semantics in which a sentence is a tree of quantified variables."""
