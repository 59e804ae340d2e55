"""Finding words and names in captions."""
