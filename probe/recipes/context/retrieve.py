"""Proposing the photos that may hold a query's best hits, the most promising first."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import numpy as np

from probe.retrieval.codes import proposed
from probe.retrieval.scope import Scope
from probe.retrieval.stages import FIRST_DEPTH, Candidates
from store.index import Hits
from store.records import Floats, Ids

_PAGE, _ROUNDS = 10, 4
_LEAST_REGIONS_PER_PHOTO, _MOST_REGIONS = 4, 8192
_CAPTION_WEIGHT = 15.0  # Of the caption's cosine to a whole photo, against 1 for a first-stage logit.
_MOST_BESIDE, _MOST_COUNTED = 3, 8


class Breadth(NamedTuple):
    """How widely a first round looks: the `photos` for each hit that is wanted, the `regions` that each query asks of
    the index, and the `effort` of that. Another round follows if more than `late` of the first page came late."""

    photos: float
    regions: int
    effort: float
    late: int = 0


# By how early the best hits came among a million regions, for 30 queries of each kind.
_ALONE = Breadth(1.25, 512, 1.5, late=1)
_SEVERAL = Breadth(2, 2048, 1.5)
_COUNTED = Breadth(2, 4096, 2)
_TAUGHT = Breadth(2.5, 1024, 3)  # The index's routing was learned on words.
_BLIND = Breadth(3, 2048, 5)


class Hints(NamedTuple):
    """From a caption's clauses: the photo needs at `least` so many subjects, and the things that the queries `beside`
    find. `blind` says that the order also depends on what the index cannot see: a denial or a side."""

    least: int = 1
    blind: bool = False
    beside: Sequence[Floats] = ()


NO_HINTS = Hints()


@dataclass(frozen=True, eq=False)
class PhotoRetriever:
    """`query` finds the subject in the index, and those `beside` it the caption's other things. `caption` is for whole
    photos. A photo's promise is the sum of how far it leads in each of those lists.

    The photos are proposed in rounds, each twice as many, until the first page comes from the earlier half.
    """

    query: Floats
    beside: Sequence[Floats] = ()
    caption: Floats | None = None
    taught: bool = False
    for_first_hits: "PhotoRetriever | None" = None

    def __call__(self, scope: Scope, depth: int, hints: Hints = NO_HINTS) -> Candidates | None:
        if not scope.approximate:
            return None
        own = self.for_first_hits if self.for_first_hits and depth <= FIRST_DEPTH else self
        own = replace(own, beside=(hints.beside or own.beside)[:_MOST_BESIDE])
        search, breadth = partial(own._promising, scope, min(hints.least, _MOST_COUNTED)), own._breadth(hints)
        count = math.ceil(breadth.photos * depth)
        if depth > FIRST_DEPTH:
            return Candidates(proposed(search(_widened(breadth, 6 * count))[:count]))

        def a_round(breadth: Breadth, order: Ids, count: int, scored: Ids, left: int) -> Candidates:
            def more(best: Hits) -> Candidates | None:
                assert best.photos is not None
                early, taken = (np.union1d(scored, order[:stop]) for stop in (count // 2, count))
                if not left or np.count_nonzero(~np.isin(best.photos[:_PAGE], early)) <= breadth.late:
                    return None
                scope.pause()
                if 2 * count * _LEAST_REGIONS_PER_PHOTO <= breadth.regions or breadth.regions >= _MOST_REGIONS:
                    return a_round(breadth, order, 2 * count, taken, left - 1)
                wider = _widened(breadth, min(4 * breadth.regions, _MOST_REGIONS))
                return a_round(wider, search(wider), 2 * count, taken, left - 1)

            return Candidates(proposed(np.setdiff1d(order[:count], scored)), True, more)

        return a_round(breadth, search(breadth), count, np.empty(0, np.int64), _ROUNDS - 1)

    def _breadth(self, hints: Hints) -> Breadth:
        kinds = {_BLIND: hints.blind, _COUNTED: hints.least > 1, _TAUGHT: self.taught, _SEVERAL: bool(self.beside)}
        needed = [breadth for breadth, applies in kinds.items() if applies] or [_ALONE]
        return Breadth(*map(max, zip(*needed, strict=True)))

    def _promising(self, scope: Scope, least: int, breadth: Breadth) -> Ids:
        queries, regions = np.array([self.query, *self.beside]), breadth.regions
        own, *others = scope.index.search(queries, regions, scope.where, effort=breadth.effort, rescore=False)
        lists = [leads(own, least), *map(leads, others)]
        if self.caption is not None:
            photos, cosines = leads(scope.index.search_photos(self.caption[None], regions // 2, scope.where)[0])
            lists.append((photos, _CAPTION_WEIGHT * cosines))
        photos, lengths = map(np.concatenate, zip(*lists, strict=True))
        distinct, places = np.unique(photos, return_inverse=True)
        return distinct[np.argsort(-np.bincount(places, lengths), kind="stable")]


def _widened(breadth: Breadth, regions: int) -> Breadth:
    growth = max(regions / breadth.regions, 1)
    return breadth._replace(regions=round(breadth.regions * growth), effort=breadth.effort * math.sqrt(growth))


def leads(hits: Hits, counted: int = 1) -> tuple[Ids, Floats]:
    """The photos of each photo's best `counted` hits, and how far those are ahead of the list's last."""
    assert hits.photos is not None
    order = np.argsort(hits.photos, kind="stable")
    photos = hits.photos[order]
    taken = order[np.arange(len(order)) - np.searchsorted(photos, photos) < counted]
    return hits.photos[taken], hits.scores[taken] - hits.scores[-1:]
