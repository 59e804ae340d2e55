"""Telling copies of a picture by their looks, whatever their size, format or brightness."""

import numpy as np
from PIL import Image

from store.records import Floats

ENOUGH = 128
"""A picture need not be decoded any larger for its thumbnail."""


def thumbnail(image: Image.Image, side: int) -> Floats:
    """(side, side) grey values of mean 0 and length 1, so that the product of two is their correlation."""
    grey = np.asarray(image.resize((side, side), Image.Resampling.BILINEAR).convert("L"), np.float32)
    centred = grey - grey.mean() + 1e-3  # All blank pictures are alike.
    scaled: Floats = centred / np.linalg.norm(centred)
    return scaled
