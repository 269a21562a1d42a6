"""What the runs say about noise, levels and effects."""
