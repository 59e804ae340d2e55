"""The photos that a review of a large collection looks at: all the promising ones, and a sample of the others."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from probe.retrieval.scope import Scope
from probe.retrieval.stages import Stages
from store.index.codes.table import lots
from store.records import Floats, Ids

_FEW_PHOTOS = 2000  # So many are scored in about the time that sampling takes.
# The photos that the index proposes for this depth are all taken. Much deeper, it would scan every region.
_DEPTH = 384
_OTHERS_TAKEN = 500


class Sample(NamedTuple):
    """Photo ids in order, and how many photos each stands for."""

    photos: Ids
    weights: Floats

    def weights_of(self, photos: Ids) -> Floats:
        return self.weights[np.searchsorted(self.photos, photos)]


def sample_of(concepts: Sequence[Stages], scope: Scope, judged: int, done: Ids) -> Sample | None:
    """None where every photo is to be scored. All concepts get the same photos, since they compete for objects.

    A photo keeps its lot, so the estimates do not jump from one mark to the next. The `judged` photos are mostly the
    index's best, so it is searched deeper for them.
    """
    if not (scope.approximate and all(each.rescore for each in concepts)):
        return None
    photos = np.setdiff1d(scope.index.photos(scope.where), done, assume_unique=True)
    if len(photos) <= _FEW_PHOTOS:
        return None
    chances = np.full(len(photos), _OTHERS_TAKEN / len(photos), np.float32)
    for stages in concepts:
        scope.pause()
        if (found := stages.retrieve(scope, _DEPTH + judged // 2)) is None:
            return None
        chances[np.isin(photos, found.hits.ids)] = 1
    chosen = lots(photos) < chances
    return Sample(photos[chosen], np.reciprocal(chances[chosen]))
