"""Finds the positions that carry a text in SigLIP's tower, and fits the prediction of the others."""
