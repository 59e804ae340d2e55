"""Scorers that any probe can offer: a dot product with the indexed vectors, and likeness to an example."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from probe.retrieval.base import Example, Scope
from probe.retrieval.calibration import Calibration
from probe.retrieval.galleries import top
from store import Regions
from store.index import Hits
from store.records import Floats

RIGHT_WEIGHT, WRONG_WEIGHT = 8.0, 4.8  # Of the mean cosine to the marked regions, in logits.
_LEAST_CANDIDATES = 300
_PHOTOS_PER_STEP = 64


@dataclass(frozen=True, eq=False)
class DotProductScorer:
    """The index's own score is the final one. The two functions are the probe's."""

    vector: Floats
    project: Callable[[Regions], Floats]
    query_like: Callable[[np.ndarray], Floats]
    calibration: Calibration | None = None

    def best(self, scope: Scope, depth: int) -> Hits:
        hits: Hits = scope.gallery.index.search(self.vector[None], depth, scope.where, scope.exact)[0]
        return hits

    def probabilities(self, scores: Floats) -> Floats | None:
        return self.calibration(scores) if self.calibration else None

    def score(self, scope: Scope, examples: Sequence[Example]) -> Floats:
        return np.array([self.project(each.regions)[each.row] @ self.vector for each in examples])

    def refined(self, right: Sequence[Example], wrong: Sequence[Example]) -> "DotProductScorer":
        pulls = [
            weight * np.mean([self.query_like(each.regions.features[each.row]) for each in marked], axis=0)
            for weight, marked in ((RIGHT_WEIGHT, right), (-WRONG_WEIGHT, wrong))
            if marked
        ]
        return replace(self, vector=self.vector + sum(pulls))


@dataclass(frozen=True, eq=False)
class LikenessScorer:
    """The index proposes with `query`, and the cosine of the features' `appearance` to `example` decides.

    `projected` is the example's own vector in the index, whose neighbours are searched too.
    """

    query: Floats
    projected: Floats
    example: Floats
    appearance: Callable[[np.ndarray], Floats]

    def best(self, scope: Scope, depth: int) -> Hits:
        count = max(_LEAST_CANDIDATES, 2 * depth)
        (found,) = scope.gallery.index.search(
            self.query[None], count, scope.where, scope.exact, near=self.projected[None]
        )
        order = np.argsort(found.ids)
        ids, photos, scores = found.ids[order], found.photos[order], np.full(len(found), -1, np.float32)
        owners, starts = np.unique(photos, return_index=True)
        for done, (photo, rows) in enumerate(
            zip(owners.tolist(), np.split(np.arange(len(ids)), starts)[1:], strict=True)
        ):
            if done % _PHOTOS_PER_STEP == _PHOTOS_PER_STEP - 1:
                scope.pause()
            if regions := scope.gallery.regions(photo):
                scores[rows] = self.appearance(regions.features[ids[rows] - photo]) @ self.example
        return top(Hits(ids, scores, photos), depth)

    def probabilities(self, scores: Floats) -> None:
        return None
