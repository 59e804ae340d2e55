"""The visual side: regions as codes, and those codes opened for scoring."""
