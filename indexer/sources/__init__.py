"""The one way to photos' files. `storage_of` lists, stamps and opens them, and `original_of` finds a stored photo's."""
