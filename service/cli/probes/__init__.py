"""The commands that train and measure probes."""
