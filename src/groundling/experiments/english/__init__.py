"""The examination of the ready English model."""
