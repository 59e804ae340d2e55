"""The commands that ask a collection."""
