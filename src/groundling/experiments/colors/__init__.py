"""Colors in Context."""
