"""COCO's measure of detections: which hits are right, and the area under their precision and recall."""

import numpy as np
from numpy.typing import NDArray

from store.boxes import overlaps
from store.records import Floats, Ids

IOUS = np.linspace(0.5, 0.95, 10).round(2).astype(np.float32)
HITS_PER_PHOTO = 100
"""COCO's AP counts no more hits of one class in a photo."""

WRONG, IGNORED = -1, -2
_RECALLS = np.linspace(0, 1, 101)


def match(hits: Floats, boxes: Floats, crowds: Floats) -> Ids:
    """For one class in one photo, (hits, IOUS): the row of the box that each hit takes, or WRONG, or IGNORED.

    Hits come best first, and each takes the free box that it fits best. One that lies in a crowd is ignored.
    """
    in_crowd = _share_inside(hits, crowds).max(axis=1, initial=0)
    taken = np.where(in_crowd[:, None] >= IOUS, IGNORED, WRONG)
    fits, free = overlaps(hits, boxes), np.ones((len(IOUS), len(boxes)), bool)
    for row in np.flatnonzero(fits.max(axis=1, initial=0) >= IOUS[0]):
        open_fits = np.where(free, fits[row], 0)
        best = len(boxes) - 1 - open_fits[:, ::-1].argmax(axis=1)  # The last of equals, as in pycocotools.
        enough = open_fits.max(axis=1) >= IOUS
        taken[row, enough] = best[enough]
        free[enough, best[enough]] = False
    return taken


def average_precision(right: NDArray[np.bool_], boxes: int) -> float:
    """Of hits that come best first: the mean, over 101 levels of recall, of the best precision at or past each."""
    found = np.cumsum(right)
    precisions = np.append(found / np.arange(1, len(right) + 1), 0)
    return float(np.maximum.accumulate(precisions[::-1])[::-1][np.searchsorted(found / boxes, _RECALLS)].mean())


def _share_inside(hits: Floats, crowds: Floats) -> Floats:
    """(hits, crowds)."""
    sides = np.minimum(hits[:, None, 2:], crowds[:, 2:]) - np.maximum(hits[:, None, :2], crowds[:, :2])
    areas = (hits[:, 2:] - hits[:, :2]).prod(axis=1, keepdims=True)
    shares: Floats = (sides.clip(min=0).prod(axis=2) / np.maximum(areas, 1e-9)).astype(np.float32)
    return shares
