"""Geometry of x1, y1, x2, y2 boxes."""

import numpy as np
from numpy.typing import ArrayLike

from store.records import Floats


def overlaps(first: ArrayLike, second: ArrayLike) -> Floats:
    """Intersection over union of each box of `first` (rows) with each of `second` (columns)."""
    rows = np.asarray(first, dtype=np.float64).reshape(-1, 1, 4)
    columns = np.asarray(second, dtype=np.float64).reshape(1, -1, 4)
    return paired_overlaps(rows, columns)


def paired_overlaps(first: np.ndarray, second: np.ndarray) -> Floats:
    """The same for boxes that lie along the last axis, and are paired by broadcasting."""
    (x1, y1, x2, y2), (left, top, right, bottom) = np.moveaxis(first, -1, 0), np.moveaxis(second, -1, 0)
    shared = np.maximum(np.minimum(x2, right) - np.maximum(x1, left), 0)
    shared *= np.maximum(np.minimum(y2, bottom) - np.maximum(y1, top), 0)
    areas = (x2 - x1) * (y2 - y1) + (right - left) * (bottom - top)
    fits: Floats = (shared / np.maximum(areas - shared, 1e-9)).astype(np.float32)
    return fits
