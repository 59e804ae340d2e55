"""Training loops, losses and linear algebra that recipes share."""
