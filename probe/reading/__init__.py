"""From a caption to its subject, the words that describe it, and its clauses."""
