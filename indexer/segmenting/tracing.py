"""From a mask's logits to polygons.

Neither COCO's polygons nor YOLO's can have holes. So a hole is joined to its outer ring by a cut of no width.
"""

import numpy as np
from contourpy import FillType, contour_generator

from store.polygons import area, joined, simplified
from store.records import Box, Floats

_SPECK = 0.01  # Smaller parts and holes, as a share of the largest part, are noise.
_TOLERANCE = 0.1  # How far a polygon may stray from the mask's edge, in the mask's cells.


def trace(logits: Floats, window: Box, box: Box) -> list[Floats]:
    """The parts of the mask that lie in the box, each as (points, 2), largest first. `logits` cover the window."""
    origin = np.array(window[:2], float)
    cell = (np.array(window[2:]) - origin) / logits.shape[::-1]
    first, last = (np.reshape(box, (2, 2)) - origin) / cell - 0.5  # In cells, whose centres are whole numbers.
    xs, ys = (np.array([a, *np.arange(np.floor(a) + 1, b), b]) for a, b in zip(first, last, strict=True))
    inside = _interpolated(_interpolated(logits, ys).T, xs).T
    points, offsets = contour_generator(xs, ys, inside, fill_type=FillType.OuterOffset).filled(0, np.inf)[:2]
    parts = [np.split(np.asarray(each), np.asarray(at)[1:-1]) for each, at in zip(points, offsets, strict=True)]
    parts.sort(key=lambda rings: -area(rings[0]))
    least = _SPECK * area(parts[0][0]) if parts else 0
    kept = ([simplified(ring, _TOLERANCE) for ring in rings if area(ring) > least] for rings in parts)
    return [(joined(rings) + 0.5) * cell + origin for rings in kept if rings]


def _interpolated(rows: Floats, places: Floats) -> Floats:
    """Linearly, between rows."""
    places = places.clip(0, len(rows) - 1)
    below = np.floor(places).astype(int)
    between: Floats = rows[below] + (places - below)[:, None] * (rows[np.ceil(places).astype(int)] - rows[below])
    return between
