"""What each departure from the NES paper is worth."""
