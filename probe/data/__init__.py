"""What a probe learns from: pairs, examples and splits."""
