"""Fitting the probe: all of it from boxes, as it is shipped, or parts of it again from captions."""
