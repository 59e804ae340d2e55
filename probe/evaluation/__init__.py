"""Measures of a probe's quality."""
