"""Read-only copies of a collection on other hosts."""
