"""Where a subject is in its photo, and whether it is the largest or the outermost of its kind there."""

from collections.abc import Callable

import numpy as np

from probe.clauses.counting import other_peers
from probe.clauses.layout import Layout, Pairs
from probe.reading.parts import Extreme, Place
from probe.recipes.context.perceptron import FeatureNetwork
from probe.retrieval.calibration import sigmoid
from store.records import Floats

_OFF_CENTRE, _MIDDLE, _PLACE_SLOPE = 0.06, 0.17, 30.0  # In shares of the photo's side, from its centre.
_LEAD_SLOPE = 15.0
# How far the other box is ahead of the subject's: by the log of the area, or in the subject's widths or heights.
_LEADS: dict[Extreme, Callable[[Pairs], Floats]] = {
    "largest": lambda pairs: np.log(pairs.other.area / pairs.own.area),
    "smallest": lambda pairs: np.log(pairs.own.area / pairs.other.area),
    "leftmost": lambda pairs: (pairs.own.x - pairs.other.x) / pairs.own.width,
    "rightmost": lambda pairs: (pairs.other.x - pairs.own.x) / pairs.own.width,
    "highest": lambda pairs: (pairs.own.y - pairs.other.y) / pairs.own.height,
    "lowest": lambda pairs: (pairs.other.y - pairs.own.y) / pairs.own.height,
}


def in_place(layout: Layout, place: Place) -> Floats:
    photos, owners = np.unique(layout.owners, return_inverse=True)
    width, height = layout.frames(layout.block.photos[photos])[owners].T
    across, down = layout.subjects.x / width - 0.5, layout.subjects.y / height - 0.5
    if place == "middle":  # People mean this mostly from left to right.
        return sigmoid(_PLACE_SLOPE * (_MIDDLE - np.maximum(np.abs(across), np.abs(down) / 2)))
    offset = {"left": -across, "right": across, "top": -down, "bottom": down}[place]
    return sigmoid(_PLACE_SLOPE * (offset - _OFF_CENTRE))


def is_extreme(layout: Layout, extreme: Extreme, counted: FeatureNetwork) -> Floats:
    beaten = other_peers(layout, counted) * sigmoid(_LEAD_SLOPE * _LEADS[extreme](layout.peers.pairs))
    chances: Floats = (1 - beaten).prod(axis=1)
    return chances
