"""Filtered search over local rows: FAISS proposes candidates, and the stored vectors give their final scores."""

import math
from collections.abc import Sequence

import numpy as np

from store.index.base import Hits, Search
from store.index.faiss.candidates import CandidateIndex
from store.index.faiss.hardware import GPU_LIMIT
from store.index.faiss.vectors import Vectors, best_positions, scan
from store.index.rows import LiveRows, Mask
from store.records import Floats, Ids

_NARROW_FILTER_ROWS = 4096  # Scanning this many costs less than a widened index search.
_MANY_HITS = 256  # By default, a search for more hits than this visits four times the lists.
_MOST_FROM_FAISS = 8192  # For more hits than this, FAISS's heap is slower than a scan.


def candidates_for(k: int) -> int:
    """How many to ask of FAISS for k hits. The extra ones cover the quantiser's errors, which rescoring corrects."""
    return k + max(10, k // 2)


class LocalSegment:
    """Without `candidates`, every search is a scan. `approximate` means that it is too large to rescore whole."""

    def __init__(
        self, rows: LiveRows, vectors: Vectors, candidates: CandidateIndex | None = None, approximate: bool = False
    ) -> None:
        self._rows, self._vectors, self._candidates = rows, vectors, candidates
        self.approximate = approximate

    def ping(self) -> None:
        """There is no server to reach."""

    def without(self, removed: Sequence[range]) -> "LocalSegment":
        return LocalSegment(self._rows.without(removed), self._vectors, self._candidates, self.approximate)

    def search(self, search: Search) -> list[Hits]:
        allowed, matches = self._rows.allowed(search.where)
        is_flat = self._candidates is not None and not self._candidates.nprobe
        wanted = candidates_for(search.k) if search.rescore or is_flat else search.k
        proposed = self._propose(search, wanted, allowed, matches)
        if proposed is None:
            return self._scan(allowed, search.queries, search.k)
        results = []
        for query, scores, positions in zip(search.queries, *proposed, strict=True):
            usable = np.flatnonzero((positions >= 0) & allowed[positions])[:wanted]
            if len(usable) < min(search.k, matches):
                results += self._scan(allowed, query[None], search.k)
                continue
            usable = usable[np.argsort(positions[usable])]  # Equal scores then come in order of id.
            scores, positions = scores[usable], positions[usable]
            if search.rescore:
                scores = np.vecdot(self._vectors.take(positions).astype(np.float32), query)
            best = best_positions(scores, search.k)
            results.append(self._hits(scores[best], positions[best]))
        return results

    def _propose(self, search: Search, wanted: int, allowed: Mask, matches: int) -> tuple[Floats, Ids] | None:
        """FAISS's scores and positions, or None where a scan of the allowed rows is the better way."""
        if self._candidates is None or search.exact or matches < min(_NARROW_FILTER_ROWS, len(allowed)):
            return None
        rows_per_match = len(allowed) / matches
        count = math.ceil(wanted * rows_per_match)
        if not self._candidates.nprobe:
            if count > GPU_LIMIT:
                return None
            if self._candidates.on_gpu:  # Removed rows may be the best ones, and more rows cost a GPU little.
                count = min(wanted + len(allowed) - matches, GPU_LIMIT)
            return self._candidates.search(search.queries, count)
        widen = rows_per_match * (search.effort or (4 if search.k > _MANY_HITS else 1))
        if (search.rescore and count > GPU_LIMIT) or wanted > _MOST_FROM_FAISS:
            return None
        if search.rescore:
            return self._candidates.search(search.queries, count, widen, near=search.near)
        # There are no spare candidates here, so the index has to apply the filter.
        only = allowed if rows_per_match > 1 else None
        return self._candidates.search(search.queries, wanted, widen, only, search.near, rounded=True)

    def _scan(self, allowed: Mask, queries: Floats, k: int) -> list[Hits]:
        return [self._hits(*found) for found in scan(self._vectors, np.flatnonzero(allowed), queries, k)]

    def _hits(self, scores: Floats, positions: Ids) -> Hits:
        table = self._rows.rows.table
        return Hits(table["id"][positions], scores, table["photo"][positions])
