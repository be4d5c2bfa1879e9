"""From text and regions to numbers."""
