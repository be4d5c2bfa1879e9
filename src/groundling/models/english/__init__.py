"""The ready model: the logic of `nes`, with open words and a reader taught true readings."""
