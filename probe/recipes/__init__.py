"""Ways to train a probe. Each module offers `Model` and `fit`, and has a line in `probe.card.RECIPES`."""
