"""Whether a command's time grows faster than its work."""
