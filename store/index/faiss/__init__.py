"""The embedded search back end."""
