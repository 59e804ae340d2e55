"""Searching whole photos: by the embedder's cosine to what the caption affirms, and by its strict clauses."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from probe.clauses.joining import Join, Joined
from probe.clauses.planning import Planner
from probe.reading.editing import is_strict
from probe.reading.parts import Reading
from probe.retrieval.scope import Scope
from probe.retrieval.stages import Candidates, Stages
from store.index import Hits, PhotoBlock
from store.records import Floats, Ids
from store.vectors import unit

_BREADTH = 8  # This many photos are checked for each that is wanted.
_CLAUSE_WEIGHT = 0.025  # In cosines for each factor of e. A contradiction costs about what a good match gains.
_SURE_SUBJECT = np.log(0.5)
_PHOTOS_PER_STEP = 128


def photo_stages(reading: Reading, planner: Planner) -> Stages:
    if reading.denied:
        return _lacking_stages(reading, planner)
    strict = tuple(each for each in reading.clauses if is_strict(each) or any(noun.taught for noun in each.things))
    taught = any(noun.taught for noun in reading.subjects)
    caption = planner.encoder.vector(reading.affirmed) + planner.encoder.lexicon.embedder_mean

    def retrieve(scope: Scope, depth: int) -> Candidates:
        count = depth * (_BREADTH if strict or taught else 1)
        return Candidates(scope.index.search_photos(caption[None], count, scope.where)[0])

    def rescore(scope: Scope, candidates: Candidates | None, needed: int) -> Hits:
        assert candidates
        join = Join(planner.joined(replace(reading, clauses=strict, unchecked=()), 1), scope)
        logs = _of_photos(
            hits := candidates.hits, scope, lambda block: _obeyed(join.joined(join.opened(block)), block.starts, taught)
        )
        return replace(hits, scores=hits.scores + _CLAUSE_WEIGHT * logs)

    return Stages(retrieve, rescore if strict or taught else None)


def _lacking_stages(reading: Reading, planner: Planner) -> Stages:
    """For "photos without people": of those least like the things, the ones whose best box of one is worst."""
    unlike = -unit(np.sum([planner.encoder.vector(noun.word) for noun in reading.subjects], axis=0))

    def retrieve(scope: Scope, depth: int) -> Candidates:
        return Candidates(scope.index.search_photos(unlike[None], depth * _BREADTH, scope.where)[0])

    def rescore(scope: Scope, candidates: Candidates | None, needed: int) -> Hits:
        assert candidates
        join = Join(planner.joined(replace(reading, unchecked=()), 1), scope)
        best = _of_photos(candidates.hits, scope, lambda block: np.maximum.reduceat(join.scores(block), block.starts))
        return replace(candidates.hits, scores=-best)

    return Stages(retrieve, rescore)


def _of_photos(hits: Hits, scope: Scope, judge: Callable[[PhotoBlock], Floats]) -> Floats:
    found: dict[int, float] = {}
    for start in range(0, len(hits), _PHOTOS_PER_STEP):
        if len(block := scope.index.gather(hits.ids[start : start + _PHOTOS_PER_STEP])):
            found.update(zip(block.photos.tolist(), judge(block).tolist(), strict=True))
        scope.pause()
    return np.array([found.get(photo, 0) for photo in hits.ids.tolist()], np.float32)


def _obeyed(joined: Joined, starts: Ids, taught: bool) -> Floats:
    """Each photo's log-probability that a subject meets the clauses.

    The cosine judges whether there is one, unless it is `taught`.
    """
    sure = np.minimum(joined.kind, _SURE_SUBJECT)
    logs: Floats = np.maximum.reduceat(sure + joined.clauses, starts)
    return logs if taught else logs - np.maximum.reduceat(sure, starts)
