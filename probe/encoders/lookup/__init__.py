"""Encoders that run no model, and look their vectors up in a file."""
