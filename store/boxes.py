"""Geometry of x1, y1, x2, y2 boxes."""

import numpy as np
from numpy.typing import ArrayLike

from store.records import Floats


def overlaps(first: ArrayLike, second: ArrayLike) -> Floats:
    """Intersection over union of each box of `first` (rows) with each of `second` (columns)."""
    rows = np.asarray(first, dtype=np.float64).reshape(-1, 1, 4)
    columns = np.asarray(second, dtype=np.float64).reshape(1, -1, 4)
    sides = np.minimum(rows[..., 2:], columns[..., 2:]) - np.maximum(rows[..., :2], columns[..., :2])
    shared = sides.clip(min=0).prod(axis=-1)
    areas = (rows[..., 2:] - rows[..., :2]).prod(axis=-1) + (columns[..., 2:] - columns[..., :2]).prod(axis=-1)
    return (shared / np.maximum(areas - shared, 1e-9)).astype(np.float32)
