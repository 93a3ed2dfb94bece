"""Read the answers of other programs."""
