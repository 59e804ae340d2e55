"""Public data sets, and sample photos."""
