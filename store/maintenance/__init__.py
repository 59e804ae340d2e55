"""Checking and copying a whole collection."""
