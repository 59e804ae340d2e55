"""Answering queries from a published probe and index."""
