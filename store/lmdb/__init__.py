"""The records' database, and the bytes of its keys and values."""
