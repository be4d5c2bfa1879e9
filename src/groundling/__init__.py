"""Learn what words mean from scenes and sentences."""
