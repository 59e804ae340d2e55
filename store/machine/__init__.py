"""What this machine offers: its devices, its cache folder and the pretrained models on it."""
