"""For reference games: a message is some phrases, each said of the target or denied of it."""
