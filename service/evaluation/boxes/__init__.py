"""The set that `find` would export, measured against boxes that people drew."""
