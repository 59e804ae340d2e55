"""Word benchmarks, and visual grounding of word vectors (in `grounding`, which loads torch)."""
