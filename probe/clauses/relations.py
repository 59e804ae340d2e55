"""How far a subject and another thing lie as a relation says, from 0 to 1. Each gives (subjects, instances)."""

from collections.abc import Callable

import numpy as np

from probe.clauses.layout import Instances, Layout, Pairs
from probe.retrieval.calibration import sigmoid
from store.records import Floats

Fit = Callable[[Layout, Instances], Floats]

_SIDE_FROM, _SIDE_SLOPE = 0.45, 7.0  # In halves of the other box, from its centre: 1 is its edge.
# Beside a better box of the thing, one under this logit is mostly false, by this much for each logit that it is behind.
_SURE, _DOUBT = -0.5, 1.0
_NEAR_WITHIN, _NEAR_SLOPE, _FAR = 5 / 3, 3.0, 0.15  # The gap is in sides of the larger box.
_INSIDE_FROM, _INSIDE_SLOPE = 0.55, 12.0  # Of the share of the smaller box that lies in the larger.
_ON_SLOPE, _OVER_FROM, _DANGLING = 12.0, 0.45, 0.15  # In shares of the narrower box, and of the upper one's height.
_REACH = 0.12  # A thing touches a subject across a gap of up to about this share of the subject's side.
# How far a thing that touches nobody is still with the subject, is worn by it, or spoils its being without one.
_LOOSE_WITH, _LOOSE_WORN, _LOOSE_WITHOUT = 0.6, 0.03, 0.85
_SMALL_SUBJECT, _UNSEEN_ON_SMALL, _UNSEEN_ON_LARGE = 0.04, 0.9, 0.2  # The first is a share of the photo.
_CLAIMANTS, _LEAD_NEEDED, _LEAD_SLOPE = 3, 0.25, 12.0  # A peer takes a thing if its claim leads the subject's by this.
SAME_SUBJECT = 0.7  # Two boxes of the subject's kind are one thing if this share of the smaller lies in the larger.


def side(across: bool, sign: int) -> Fit:
    def fit(layout: Layout, things: Instances) -> Floats:
        own, other = things.pairs.own, things.pairs.other
        offset = (own.x - other.x) / other.width if across else (own.y - other.y) / other.height
        behind = (np.minimum(things.logits[:, :1], _SURE) - things.logits).clip(0)
        return sigmoid(_SIDE_SLOPE * (2 * sign * offset - _SIDE_FROM)) * np.exp(-_DOUBT * behind)

    return fit


def near(layout: Layout, things: Instances) -> Floats:
    pairs = things.pairs
    gap = np.divide(pairs.gap, np.sqrt(np.maximum(pairs.own.area, pairs.other.area)))
    return _FAR + (1 - _FAR) * sigmoid(np.float32(_NEAR_SLOPE) * (np.float32(_NEAR_WITHIN) - gap))


def inside(layout: Layout, things: Instances) -> Floats:
    """Either way round, since a man in a shirt holds the shirt's box."""
    return sigmoid(_INSIDE_SLOPE * (things.pairs.nested - _INSIDE_FROM)) * (1 - taken_by_peer(layout, things))


def touching(pairs: Pairs) -> Floats:
    closeness: Floats = np.exp(-np.square(pairs.gap / np.sqrt(pairs.own.area) / _REACH))
    return closeness


def on(layout: Layout, things: Instances) -> Floats:
    return _resting(things.pairs)


def under(layout: Layout, things: Instances) -> Floats:
    return _resting(Pairs(things.pairs.other, things.pairs.own)) * (1 - taken_by_peer(layout, things))


def _resting(pairs: Pairs) -> Floats:
    """Touching, over the other rather than beside it, and not reaching below it."""
    own, other = pairs.own, pairs.other
    shared = np.minimum(own.x2, other.x2) - np.maximum(own.x1, other.x1)
    over = np.divide(shared, np.minimum(own.width, other.width))
    clear: Floats = (other.y2 - own.y2) / own.height
    return touching(pairs) * sigmoid(_ON_SLOPE * (over - _OVER_FROM)) * sigmoid(_ON_SLOPE * (clear + _DANGLING))


def accompanied(layout: Layout, things: Instances) -> Floats:
    return _belonging(layout, things, _LOOSE_WITH)


def worn(layout: Layout, things: Instances) -> Floats:
    return _belonging(layout, things, _LOOSE_WORN)


def unaccompanied(layout: Layout, things: Instances) -> Floats:
    return _belonging(layout, things, _LOOSE_WITHOUT)


def anywhere(layout: Layout, things: Instances) -> Floats:
    return np.ones_like(things.logits)


def _belonging(layout: Layout, things: Instances, loose: float) -> Floats:
    """A thing that touches nobody is with a subject only as far as the photo has no other of its kind."""
    alone = (1 - _others(layout)).prod(axis=1, keepdims=True)
    belonging: Floats = 1 - (1 - loose * alone) * (1 - touching(things.pairs))
    return belonging * (1 - taken_by_peer(layout, things))


def _others(layout: Layout) -> Floats:
    return np.where(layout.peers.pairs.nested < SAME_SUBJECT, layout.peers.chances, 0)


def taken_by_peer(layout: Layout, things: Instances) -> Floats:
    """The chance that a thing belongs to another of the subject's kind, as a helmet does to the next worker."""
    if things.taken is None:
        things.taken = _taken(layout, things)
    return things.taken


def _taken(layout: Layout, things: Instances) -> Floats:
    _, first, photo = np.unique(layout.owners, return_index=True, return_inverse=True)
    # (photos, things, peers). Only each thing's strongest claimants are compared with every subject.
    claims = _claim(Pairs(layout.peers.pairs.other[first][:, None], things.pairs.other[first][:, :, None]))
    strengths = claims * np.minimum(2 * layout.peers.chances[first, None], 1)
    claimants = np.argsort(-strengths, axis=2, kind="stable")[:, :, :_CLAIMANTS]
    others = _others(layout)[np.arange(len(photo))[:, None, None], claimants[photo]]
    claims = np.take_along_axis(claims, claimants, axis=2)[photo]
    lead = sigmoid(np.multiply(_LEAD_SLOPE, claims - _claim(things.pairs)[:, :, None] - _LEAD_NEEDED))
    taken: Floats = (np.minimum(2 * others, 1) * lead * (claims > 0)).max(axis=2)
    return taken


def unseen(layout: Layout, things: Instances) -> Floats:
    """For each subject, the chance that it has such a thing too small to detect, since others of its kind have one."""
    others_have = (np.minimum(2 * things.chances, 1) * taken_by_peer(layout, things)).max(axis=1)
    is_small = 1 / (1 + np.square(layout.subjects.area / _SMALL_SUBJECT))
    chances: Floats = others_have * (_UNSEEN_ON_LARGE + (_UNSEEN_ON_SMALL - _UNSEEN_ON_LARGE) * is_small)
    return chances


def _claim(pairs: Pairs) -> Floats:
    """A box claims what lies in it, and most what lies on its upright middle line."""
    claim: Floats = pairs.other_covered * np.exp(-2 * np.square((pairs.other.x - pairs.own.x) / pairs.own.width))
    return claim


SIDES = {"left_of": side(True, -1), "right_of": side(True, 1), "above": side(False, -1), "below": side(False, 1)}
FITS: dict[str, Fit] = {"with": accompanied, "near": near, "inside": inside, **SIDES}
