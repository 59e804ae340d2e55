"""Search quality on photos that the shipped probe never saw. See __main__.py."""
