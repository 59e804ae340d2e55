"""Geometry of x1, y1, x2, y2 boxes."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from store.records import Floats, Ids

SAME_OBJECT = 0.5
"""The intersection over union from which two boxes are taken to show one object."""


def areas(boxes: ArrayLike) -> NDArray[np.float64]:
    corners = _corners(boxes)
    return (corners[:, 2] - corners[:, 0]) * (corners[:, 3] - corners[:, 1])


def shared_areas(first: ArrayLike, second: ArrayLike) -> np.ndarray:
    """The intersection of each box of `first` (rows) with each of `second` (columns)."""
    return _shared_and_summed(_corners(first)[:, None], _corners(second))[0]


def overlaps(first: ArrayLike, second: ArrayLike) -> Floats:
    """Intersection over union of each box of `first` (rows) with each of `second` (columns)."""
    return paired_overlaps(_corners(first)[:, None], _corners(second))


def paired_overlaps(first: np.ndarray, second: np.ndarray) -> Floats:
    """The same for boxes that lie along the last axis, and are paired by broadcasting."""
    shared, summed = _shared_and_summed(first, second)
    fits: Floats = (shared / np.maximum(summed - shared, 1e-9)).astype(np.float32)
    return fits


def leaders_of(boxes: ArrayLike, scores: np.ndarray) -> Ids:
    """Non-maximum suppression: for each box, the row of the box that suppresses it, or else its own."""
    leaders, same = np.full(len(scores), -1), overlaps(boxes, boxes) > SAME_OBJECT
    for row in np.argsort(-scores, kind="stable"):
        if leaders[row] < 0:
            leaders[same[row] & (leaders < 0)] = leaders[row] = row
    return leaders


def _shared_and_summed(first: np.ndarray, second: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    (x1, y1, x2, y2), (left, top, right, bottom) = np.moveaxis(first, -1, 0), np.moveaxis(second, -1, 0)
    shared = np.maximum(np.minimum(x2, right) - np.maximum(x1, left), 0)
    shared *= np.maximum(np.minimum(y2, bottom) - np.maximum(y1, top), 0)
    return shared, (x2 - x1) * (y2 - y1) + (right - left) * (bottom - top)


def _corners(boxes: ArrayLike) -> NDArray[np.float64]:
    return np.asarray(boxes, dtype=np.float64).reshape(-1, 4)
