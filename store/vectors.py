"""Lengths and angles of vectors, which lie along the last axis."""

import numpy as np

from store.records import Floats


def unit(vectors: np.ndarray) -> Floats:
    wide = np.asarray(vectors, np.float32)
    scaled: Floats = wide / np.maximum(np.sqrt(np.vecdot(wide, wide)), 1e-12)[..., None]
    return scaled


def cosines(first: np.ndarray, second: np.ndarray) -> Floats:
    """Row for row."""
    found: Floats = np.vecdot(unit(first), unit(second))
    return found


def apart_from(vector: Floats, others: Floats) -> Floats:
    """The part of a vector that is at right angles to the rows of `others`."""
    rest: Floats = vector - np.linalg.lstsq(others.T, vector)[0] @ others
    return rest
