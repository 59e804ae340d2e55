"""From a scorer to the patches in the order in which users see them."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, islice, repeat, takewhile
from typing import NamedTuple

import numpy as np

from probe.retrieval.base import Scope, Scorer
from store.boxes import overlaps
from store.index import Hits

FIRST_DEPTH = 64
_HITS_PER_STEP = 512


class Ranked(NamedTuple):
    id: int
    photo: int
    score: float
    probability: float | None


@dataclass(frozen=True)
class Selection:
    """Which hits are shown. `right` come first and `wrong` last, whatever their scores.

    `left_out` are ids that the scorer may not bring, which includes those two.
    """

    per_photo: int | None = None
    max_overlap: float = 0.5
    min_probability: float = 0.0
    right: Sequence[Ranked] = ()
    wrong: Sequence[Ranked] = ()
    left_out: frozenset[int] = frozenset()


def ranking(scorer: Scorer, scope: Scope, selection: Selection | None = None) -> Iterator[Ranked]:
    """Every match, computed only as far as it is read. The order never depends on how far that is."""
    selection = selection or Selection()
    hits: Iterable[Ranked] = (hit for hit in _calibrated(scorer, scope) if hit.id not in selection.left_out)
    if least := selection.min_probability:
        hits = takewhile(lambda hit: hit.probability is None or hit.probability >= least, hits)
    return _deduplicated(chain(selection.right, hits), scope, selection)


def page(hits: Iterable[Ranked], offset: int, k: int) -> tuple[list[Ranked], bool]:
    """The page, and whether more hits follow it."""
    found = list(islice(hits, offset, offset + k + 1))
    return found[:k], len(found) > k


def _tiers(scorer: Scorer, scope: Scope) -> Iterator[Hits]:
    """Searches of fixed, growing depths, each without the hits of those before.

    A deeper approximate search may find a better hit than a shallow one. It goes into the later tier, so that
    pages join up.
    """
    depth, seen = FIRST_DEPTH, np.empty(0, np.int64)
    while True:
        hits = scorer.best(scope, depth)
        new = ~np.isin(hits.ids, seen)
        assert hits.photos is not None
        yield Hits(hits.ids[new], hits.scores[new], hits.photos[new])
        if len(hits) < depth:
            return
        depth, seen = depth * (4 if depth < 1024 else 8), np.concatenate([seen, hits.ids[new]])
        scope.pause()


def _calibrated(scorer: Scorer, scope: Scope) -> Iterator[Ranked]:
    for tier in _tiers(scorer, scope):
        assert tier.photos is not None
        for start in range(0, len(tier), _HITS_PER_STEP):
            if start:
                scope.pause()
            step = slice(start, start + _HITS_PER_STEP)
            chances = scorer.probabilities(tier.scores[step])
            columns = (tier.ids[step].tolist(), tier.photos[step].tolist(), tier.scores[step].tolist())
            yield from map(Ranked, *columns, repeat(None) if chances is None else chances.tolist())


def _deduplicated(hits: Iterable[Ranked], scope: Scope, selection: Selection) -> Iterator[Ranked]:
    """A box that overlaps a better hit, or a wrong one, goes after all others, and so past any cut by probability."""
    taken: dict[int, list[int]] = defaultdict(list)
    duplicates: list[Ranked] = []
    rejected: dict[int, list[int]] = defaultdict(list)
    for hit in selection.wrong:
        rejected[hit.photo].append(hit.id)
    cap, right = selection.per_photo or np.inf, {hit.id for hit in selection.right}
    for hit in hits:
        better = taken[hit.photo]
        if len(better) >= cap:
            continue
        rivals = better + rejected.get(hit.photo, []) if selection.max_overlap < 1 and hit.id not in right else []
        if rivals and _overlap(scope, hit, rivals) > selection.max_overlap:
            duplicates += [] if selection.min_probability else [hit]
        else:
            better.append(hit.id)
            yield hit
    for hit in () if selection.min_probability else chain(duplicates, selection.wrong):
        if len(taken[hit.photo]) < cap:
            taken[hit.photo].append(hit.id)
            yield hit


def _overlap(scope: Scope, hit: Ranked, others: list[int]) -> float:
    boxes = scope.gallery.boxes(hit.photo)
    if boxes is None:
        return 0.0
    return float(overlaps(boxes[hit.id - hit.photo], boxes[np.subtract(others, hit.photo)]).max())
