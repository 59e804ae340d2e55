"""Proposing the photos that may hold a query's best hits."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import numpy as np

from probe.recipes.context.index_vectors import IndexBasis, learned_query
from probe.recipes.context.query import FirstStage
from probe.recipes.context.visual.codes import Prompts
from probe.recipes.context.visual.photos import Photos
from probe.retrieval.codes import proposed
from probe.retrieval.scope import Scope
from probe.retrieval.stages import FIRST_DEPTH, Candidates
from store.index import Hits
from store.records import Floats, Ids

# For each hit that is wanted: the regions that a query asks of the index, and the photos that are kept of those.
REGIONS_PER_HIT, PHOTOS_PER_HIT = 8, 1.25
EFFORT = 1.5  # Multiplies the number of lists that the index was tuned to visit.
WIDENINGS = (3, 8, 16)  # Multiply the depth, in the further rounds that an unsettled first page gets.
# The same, from the first round on, where the order depends on clauses that the index cannot see.
BLIND_EFFORT, BLIND_WIDENINGS = 3.0, (3, 9, 24)
_PAGE, _MOST_LATE = 10, 1
_MOST_COUNTED, _MOST_REGIONS = 8, 8192  # Counting multiplies the regions that are asked for, up to these.


class Hints(NamedTuple):
    """From a caption's clauses. A photo is as promising as its `least`-th best region, and `blind` says that the
    order depends on more than the index can see."""

    least: int = 1
    blind: bool = False


NO_HINTS = Hints()


@dataclass(frozen=True, eq=False)
class PhotoRetriever:
    """Proposes the photos of each query's best regions, and those that fit the `caption`, if there is one.

    Where the best hits came late in the proposals, better ones may have been missed. The index is then asked again,
    with a mixture of `prompts` that is fitted to the scores so far, until nearly all of the first page came early.
    No mixture predicts a blind query's scores, so that one only goes deeper.
    `first_queries` replace the queries and the caption for the first hits alone.
    """

    queries: Floats
    caption: Floats | None
    prompts: Prompts
    first_stage: FirstStage
    basis: IndexBasis
    first_queries: Floats | None = None
    hints: Hints = NO_HINTS

    def __call__(self, scope: Scope, depth: int, hints: Hints = NO_HINTS) -> Candidates | None:
        if not scope.approximate:
            return None
        first, own, scored = depth <= FIRST_DEPTH, replace(self, hints=hints), np.empty(0, np.int64)
        if first and self.first_queries is not None:
            own = replace(own, queries=self.first_queries, caption=None)
        breadth, *widenings = BLIND_WIDENINGS if hints.blind else (1, *WIDENINGS)
        return own._round(scope, own.queries, breadth * depth, scored, first, widenings if first else ())

    def _round(
        self, scope: Scope, queries: Floats, depth: int, scored: Ids, shortlist: bool, widenings: Sequence[int]
    ) -> Candidates:
        lists = self._proposals(scope, queries, depth)
        early = np.concatenate([scored, *(each[: len(each) // 2] for each in lists)])
        new = np.setdiff1d(np.concatenate(lists), scored)
        more = partial(self._more, scope, np.concatenate([scored, new]), early, widenings)
        return Candidates(proposed(new), shortlist, more)

    def _more(self, scope: Scope, scored: Ids, early: Ids, widenings: Sequence[int], best: Hits) -> Candidates | None:
        late = np.count_nonzero(~np.isin(_photos(best)[:_PAGE], early))
        if not widenings or late <= (0 if self.hints.blind else _MOST_LATE):
            return None
        scope.pause()
        queries = self.queries if self.hints.blind else self._learned(scope, best)
        return self._round(scope, queries, widenings[0] * FIRST_DEPTH, scored, True, widenings[1:])

    def _learned(self, scope: Scope, best: Hits) -> Floats:
        """One query, or none if all the hits' photos have just been removed."""
        block = scope.index.gather(_photos(best))
        if not (live := np.isin(best.ids, block.ids)).any():
            return self.queries[:0]
        regions = Photos(block.only(np.searchsorted(block.ids, best.ids[live])))
        return (learned_query(self.prompts, self.first_stage, regions, best.scores[live]) @ self.basis.query_basis)[
            None
        ]

    def _proposals(self, scope: Scope, queries: Floats, depth: int) -> list[Ids]:
        """Lists of photos, each with its most promising first."""
        effort = (BLIND_EFFORT if self.hints.blind else EFFORT) * math.sqrt(depth / FIRST_DEPTH)
        least = min(self.hints.least, _MOST_COUNTED)
        regions = min(REGIONS_PER_HIT * depth * least, max(REGIONS_PER_HIT * depth, _MOST_REGIONS))
        found = scope.index.search(queries, regions, scope.where, effort=effort, rescore=False)
        lists = [_by_nth_hit(_photos(hits), least)[: math.ceil(PHOTOS_PER_HIT * depth)] for hits in found]
        if self.caption is None:
            return [*lists, np.empty(0, np.int64)]
        return [*lists, scope.index.search_photos(self.caption[None], depth, scope.where)[0].ids]


def _photos(hits: Hits) -> Ids:
    assert hits.photos is not None
    return hits.photos


def _by_nth_hit(photos: Ids, n: int) -> Ids:
    """Each photo once, in the order in which they get their nth hit. Those with fewer follow, the fullest first."""
    order = np.argsort(photos, kind="stable")
    distinct, starts, counts = np.unique(photos[order], return_index=True, return_counts=True)
    counted = np.minimum(counts, n)
    return distinct[np.lexsort((order[starts + counted - 1], -counted))]
