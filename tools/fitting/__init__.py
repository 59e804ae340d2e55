"""Fits the shipped weights. It is not part of the wheel."""
