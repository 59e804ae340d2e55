"""What a study compares, and on which data: its settings, conditions, splits, control and trials."""
