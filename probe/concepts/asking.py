"""Which patches to ask about next."""

from collections import Counter

import numpy as np

from store.records import Floats, Ids

_POOL = 200


def most_teaching(photos: Ids, chances: Floats) -> Ids:
    """The patches' positions, with those nearest to 50% first. Among the first `_POOL`, the photos take turns.

    Things in one photo look alike, so a second mark there teaches less than a first one elsewhere.
    """
    order, seen, turns = np.argsort(np.abs(chances - 0.5), kind="stable"), Counter[int](), []
    for photo in photos[order[:_POOL]].tolist():
        turns.append(seen[photo])
        seen[photo] += 1
    order[:_POOL] = order[np.argsort(turns, kind="stable")]
    return order
