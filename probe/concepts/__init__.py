"""Learning from judged boxes: marks in one search, and stored concepts."""
