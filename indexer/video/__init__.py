"""Videos: decoding them as a player would, choosing the frames to index, and following objects through those."""
