"""What the commands do: index, import, train, publish, check and upload."""
