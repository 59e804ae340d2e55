"""The commands that bring photos, captions and features in and out."""
