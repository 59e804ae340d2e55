"""Photos, caption files and feature files, into a collection."""
