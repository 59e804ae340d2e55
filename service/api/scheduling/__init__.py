"""Sharing the engine between clients."""
