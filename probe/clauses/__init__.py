"""Checking a caption's clauses: the probabilities of its things are joined within each photo, by their boxes."""
