"""The commands that serve and maintain a collection."""
