"""Scoring word vectors on benchmarks, and grounding them in a collection's photos."""
