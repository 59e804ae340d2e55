"""Stages that need only the index's vectors: a dot product with them, and likeness to an example."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from probe.retrieval.calibration import Calibration
from probe.retrieval.scope import Scope
from probe.retrieval.stages import Candidates, Stages
from store.index import Hits
from store.records import Floats, Ids

_LEAST_CANDIDATES = 300
_PHOTOS_PER_STEP = 64


@dataclass(frozen=True, eq=False)
class DotProductTerm:
    """The index's own score is the final one. The patches that are `ruled_out` are never hits."""

    tokens: tuple[str, ...]
    vector: Floats
    calibration: Calibration | None = None
    ruled_out: Ids | tuple[()] = ()

    def stages(self, scope: Scope) -> Stages:
        return Stages(self._retrieve, calibrate=self.calibration)

    def _retrieve(self, scope: Scope, depth: int) -> Candidates:
        asked = depth + min(len(self.ruled_out), depth)
        while True:
            (hits,) = scope.index.search(self.vector[None], asked, scope.where, scope.exact)
            kept = ~np.isin(hits.ids, self.ruled_out)
            if kept.sum() >= depth or len(hits) < asked:
                assert hits.photos is not None
                return Candidates(Hits(hits.ids[kept], hits.scores[kept], hits.photos[kept]))
            asked *= 2


def likeness_stages(query: Floats, projected: Floats, likeness: Callable[[np.ndarray], Floats]) -> Stages:
    """The index proposes with `query`, and the `likeness` of the stored features decides.

    `projected` is the example's own vector in the index, whose neighbours are searched too.
    """

    def retrieve(scope: Scope, depth: int) -> Candidates:
        count = max(_LEAST_CANDIDATES, 2 * depth)
        return Candidates(scope.index.search(query[None], count, scope.where, scope.exact, near=projected[None])[0])

    def rescore(scope: Scope, candidates: Candidates | None, needed: int) -> Hits:
        assert candidates and candidates.hits.photos is not None
        order = np.argsort(candidates.hits.ids)
        ids, photos = candidates.hits.ids[order], candidates.hits.photos[order]
        scores, (owners, starts) = np.full(len(ids), -1, np.float32), np.unique(photos, return_index=True)
        by_photo = zip(owners.tolist(), np.split(np.arange(len(ids)), starts)[1:], strict=True)
        for done, (photo, rows) in enumerate(by_photo, start=1):
            if done % _PHOTOS_PER_STEP == 0:
                scope.pause()
            if regions := scope.gallery.regions(photo):
                scores[rows] = likeness(regions.features[ids[rows] - photo])
        return Hits(ids, scores, photos)

    return Stages(retrieve, rescore)
