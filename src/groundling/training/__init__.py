"""One training loop for any model, with its checkpoints and calibration."""
