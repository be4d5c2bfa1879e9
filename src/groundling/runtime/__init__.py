"""The model interface, batches, devices and processes."""
