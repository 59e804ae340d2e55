"""Rescoring codes: what a probe stores of each photo, to score it again after the index has proposed it."""
