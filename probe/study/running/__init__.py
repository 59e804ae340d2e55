"""Encoding the mentions, then training and testing a probe for each condition and split. All of it is cached."""
