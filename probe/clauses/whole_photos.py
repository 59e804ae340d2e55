"""Searching whole photos: by the embedder's cosine to what the caption affirms, and by its strict clauses."""

from dataclasses import replace

import numpy as np

from probe.clauses.joining import Join
from probe.clauses.planning import Planner
from probe.reading.editing import is_strict
from probe.reading.parts import Reading
from probe.retrieval.scope import Scope
from probe.retrieval.stages import Candidates, Stages
from store.index import Hits
from store.records import Floats

_BREADTH = 8  # This many photos are checked for each that is wanted.
_CLAUSE_WEIGHT = 0.025  # In cosines for each factor of e. A contradiction costs about what a good match gains.
_SURE_SUBJECT = np.log(0.5)
_PHOTOS_PER_STEP = 128


def photo_stages(reading: Reading, planner: Planner) -> Stages:
    strict = tuple(filter(is_strict, reading.clauses))
    caption = planner.encoder.vector(reading.affirmed) + planner.encoder.lexicon.embedder_mean

    def retrieve(scope: Scope, depth: int) -> Candidates:
        return Candidates(scope.index.search_photos(caption[None], depth * (_BREADTH if strict else 1), scope.where)[0])

    def rescore(scope: Scope, candidates: Candidates | None, needed: int) -> Hits:
        assert candidates
        join, hits = Join(planner.joined(replace(reading, clauses=strict, unchecked=()), 1), scope), candidates.hits
        obeyed: dict[int, float] = {}
        for start in range(0, len(hits), _PHOTOS_PER_STEP):
            if len(block := scope.index.gather(hits.ids[start : start + _PHOTOS_PER_STEP])):
                kind, _, clauses = join.joined(block)
                obeyed.update(zip(block.photos.tolist(), _obeyed(kind, clauses, block.starts).tolist(), strict=True))
            scope.pause()
        logs = np.array([obeyed.get(photo, 0) for photo in hits.ids.tolist()], np.float32)
        return Hits(hits.ids, hits.scores + _CLAUSE_WEIGHT * logs, hits.photos)

    return Stages(retrieve, rescore if strict else None)


def _obeyed(kind: Floats, clauses: Floats, starts: np.ndarray) -> Floats:
    """Each photo's log-probability that a subject meets the clauses. The cosine judges whether there is one."""
    sure = np.minimum(kind, _SURE_SUBJECT)
    logs: Floats = np.maximum.reduceat(sure + clauses, starts) - np.maximum.reduceat(sure, starts)
    return logs
