"""The recipe for collections with image-text embeddings. docs/probe.md gives the score and the reasons for it."""
