"""Finding regions: proposals and detectors."""
