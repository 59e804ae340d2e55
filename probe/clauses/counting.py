"""How many there are of a thing."""

import numpy as np

from probe.clauses.layout import Layout
from probe.recipes.context.perceptron import FeatureNetwork, Features
from probe.retrieval.calibration import sigmoid
from store.boxes import SAME_OBJECT
from store.records import Floats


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


def peer_features(layout: Layout) -> Features:
    """A box that lies in the subject's, or around it, is mostly a part or a group."""
    peers = layout.peers
    return {"logit": peers.logits.ravel(), "nested": (2 * peers.pairs.nested - 1).clip(0).ravel()}


def is_apart(layout: Layout) -> np.ndarray:
    apart: np.ndarray = layout.peers.exist & (layout.peers.pairs.iou <= SAME_OBJECT)
    return apart


def other_peers(layout: Layout, counted: FeatureNetwork) -> Floats:
    """(subjects, instances): the chance that each is one more of the subject's kind, and fits its description too."""
    alike = np.minimum(2 * layout.peers.described / (layout.described[layout.rows, None] + 1e-9), 1)
    chances: Floats = sigmoid(counted(peer_features(layout))).reshape(alike.shape) * is_apart(layout) * alike
    return chances


def number(layout: Layout, least: int | None, most: int | None, counted: FeatureNetwork) -> Floats:
    """That the subject is one of that many in its photo."""
    return between(other_peers(layout, counted), least and least - 1, None if most is None else most - 1)
