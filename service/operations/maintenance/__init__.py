"""Looking after a collection: checking, repairing, removing and re-pointing."""
