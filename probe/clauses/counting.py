"""How many there are of a thing."""

import numpy as np

from probe.clauses.layout import Layout
from probe.retrieval.calibration import Calibration
from store.records import Floats

_SAME_OBJECT = 0.5
_NESTED, _NESTED_COUNTS = 0.8, 0.25  # A box that lies this far in another is mostly a part of it, or it of a group.


def between(chances: Floats, least: int | None, most: int | None) -> Floats:
    """For each row of independent chances, that from `least` to `most` of them come true."""
    least, instances = max(least or 0, 0), chances.shape[1]
    exactly = np.zeros((min(least if most is None else most + 1, instances + 1), len(chances)), np.float32)
    exactly[:1] = 1
    for chance in chances.T:
        exactly[1:] += (exactly[:-1] - exactly[1:]) * chance
        exactly[:1] *= 1 - chance
    found: Floats = 1 - exactly.sum(axis=0) if most is None else exactly[least:].sum(axis=0)
    return found.clip(0, 1)


def other_peers(layout: Layout, curve: Calibration) -> Floats:
    """(subjects, instances): the chance that each is one more of the subject's kind, and fits its description too."""
    peers = layout.peers
    apart = np.where(peers.pairs.nested > _NESTED, np.float32(_NESTED_COUNTS), 1) * (peers.pairs.iou <= _SAME_OBJECT)
    alike = np.minimum(2 * layout.described[peers.rows] / (layout.described[layout.rows, None] + 1e-9), 1)
    chances: Floats = curve(peers.logits) * apart * alike
    return chances


def number(layout: Layout, least: int | None, most: int | None, curve: Calibration) -> Floats:
    """That the subject is one of that many in its photo."""
    return between(other_peers(layout, curve), least and least - 1, None if most is None else most - 1)
