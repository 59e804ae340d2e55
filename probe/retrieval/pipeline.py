"""Retrieve, rescore, inspect, calibrate, de-duplicate and page: from a query's stages to the hits that users see."""

import heapq
from collections.abc import Iterable, Iterator
from itertools import chain, islice, repeat, takewhile

import numpy as np

from probe.retrieval.galleries import top
from probe.retrieval.scope import Scope
from probe.retrieval.selection import Ranked, Selection, deduplicated
from probe.retrieval.stages import FIRST_DEPTH, Candidates, Stages
from store.index import Hits

_HITS_PER_STEP = 512
_HITS_FED_BACK = 256  # The retriever chooses further candidates by this many of the best.


def ranking(stages: Stages, scope: Scope, selection: Selection | None = None) -> Iterator[Ranked]:
    """Every match, computed only as far as it is read. The order never depends on how far that is."""
    selection = selection or Selection()
    hits: Iterable[Ranked] = (hit for hit in _inspected(stages, scope) if hit.id not in selection.left_out)
    if least := selection.min_probability:
        hits = takewhile(lambda hit: hit.probability is None or hit.probability >= least, hits)
    return deduplicated(chain(selection.right, hits), scope, selection)


def page(hits: Iterable[Ranked], offset: int, k: int) -> tuple[list[Ranked], bool]:
    """The page, and whether more hits follow it."""
    found = list(islice(hits, offset, offset + k + 1))
    return found[:k], len(found) > k


def best_hits(stages: Stages, scope: Scope, depth: int) -> Hits:
    """The best `depth` patches with their photos, or fewer if no more match."""
    return top(_rescored(stages, scope, stages.retrieve(scope, depth), depth), depth)


def _rescored(stages: Stages, scope: Scope, candidates: Candidates | None, depth: int) -> Hits:
    if stages.rescore is None:
        assert candidates
        return candidates.hits
    hits = stages.rescore(scope, candidates, depth)
    while candidates and (candidates := candidates.more(top(hits, _HITS_FED_BACK))):
        hits = Hits.best([hits, stages.rescore(scope, candidates, depth - len(hits))], max(depth, _HITS_FED_BACK))
    return hits


def _tiers(stages: Stages, scope: Scope) -> Iterator[Hits]:
    """Searches of fixed, growing depths, each without the hits of those before.

    A deeper approximate search may find a better hit than a shallow one. It goes into the later tier, so that
    pages join up.
    """
    depth, seen = FIRST_DEPTH, np.empty(0, np.int64)
    everything: Hits | None = None
    while True:
        if everything is None:
            candidates = stages.retrieve(scope, depth)
            scored = _rescored(stages, scope, candidates, depth)
            everything = None if candidates else scored
        hits = top(scored, depth)
        new = ~np.isin(hits.ids, seen)
        assert hits.photos is not None
        yield Hits(hits.ids[new], hits.scores[new], hits.photos[new])
        if len(hits) < depth:
            return
        depth, seen = depth * (4 if depth < 1024 else 8), np.concatenate([seen, hits.ids[new]])
        scope.pause()


def _inspected(stages: Stages, scope: Scope) -> Iterator[Ranked]:
    """Only the first tier is inspected, which bounds the cost. Its hits may then fall among the later ones."""
    tiers = _tiers(stages, scope)
    if stages.inspect is None:
        yield from _calibrated(stages, scope, tiers)
        return
    first = top(stages.inspect(scope, next(tiers)), FIRST_DEPTH)
    yield from heapq.merge(
        _calibrated(stages, scope, [first]), _calibrated(stages, scope, tiers), key=lambda hit: -hit.score
    )


def _calibrated(stages: Stages, scope: Scope, tiers: Iterable[Hits]) -> Iterator[Ranked]:
    for tier in tiers:
        assert tier.photos is not None
        for start in range(0, len(tier), _HITS_PER_STEP):
            if start:
                scope.pause()
            step = slice(start, start + _HITS_PER_STEP)
            chances = stages.calibrate(tier.scores[step]).tolist() if stages.calibrate else repeat(None)
            columns = (tier.ids[step].tolist(), tier.photos[step].tolist(), tier.scores[step].tolist())
            yield from map(Ranked, *columns, chances)
