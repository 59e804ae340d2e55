"""Teaching concepts, keeping them, and reviewing a set of them photo by photo."""
