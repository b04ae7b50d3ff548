"""What a plant imports."""
