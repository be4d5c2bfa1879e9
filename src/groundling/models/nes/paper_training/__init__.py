"""What the NES paper leaves open about training its model."""
