"""Geometry of polygons, each an array of (points, 2)."""

from collections.abc import Iterable, Sequence

import numpy as np

from store.records import Floats


def as_points(outline: Iterable[Sequence[float]]) -> list[Floats]:
    """From COCO's lists of x, y, x, y and so on."""
    return [np.reshape(polygon, (-1, 2)) for polygon in outline]


def area(polygon: Floats) -> float:
    """Without its holes, since they run the other way round."""
    x, y = (polygon - polygon[0]).T
    return abs(float(x @ np.roll(y, -1) - y @ np.roll(x, -1))) / 2


def joined(rings: Sequence[Floats]) -> Floats:
    """One polygon that goes out to each further ring where that is nearest, round it, and back the same way."""
    from scipy.spatial import KDTree  # Slow to import.

    whole, rest = rings[0], list(rings[1:])
    while rest:
        tree = KDTree(whole)
        gaps = [tree.query(ring) for ring in rest]
        nearest = int(np.argmin([distances.min() for distances, _ in gaps]))
        ring, (distances, places) = rest.pop(nearest), gaps[nearest]
        start = distances.argmin()
        whole = np.concatenate([whole[: places[start] + 1], ring[start:], ring[: start + 1], whole[places[start] :]])
    return whole


def simplified(ring: Floats, tolerance: float) -> Floats:
    """By Douglas and Peucker's method. The ring's last point repeats its first, and the answer's does not."""
    kept, spans = np.zeros(len(ring), bool), [(0, len(ring) - 1)]
    kept[0] = True
    while spans:
        start, stop = spans.pop()
        offsets, chord = ring[start:stop] - ring[start], ring[stop] - ring[start]
        along = (offsets @ chord / max(chord @ chord, 1e-12)).clip(0, 1)
        distances = np.linalg.norm(offsets - along[:, None] * chord, axis=1)
        if distances.max() > tolerance:
            kept[farthest := start + int(distances.argmax())] = True
            spans += [(start, farthest), (farthest, stop)]
    return ring[kept] if kept.sum() > 2 else ring[:-1]
