"""Filtered search over local rows: FAISS proposes candidates, and the stored vectors give their final scores."""

import math
from collections.abc import Sequence

import numpy as np

from store.index.base import Hits
from store.index.faiss.candidates import Candidates
from store.index.faiss.hardware import GPU_LIMIT
from store.index.faiss.vectors import Vectors, best_positions, scan
from store.index.rows import LiveRows, Mask
from store.index.segments import FullSegment, Search
from store.records import Floats, Ids

_NARROW_FILTER_ROWS = 4096  # Scanning this many costs less than a widened index search.
_DEEP = 256  # By default, a search for more hits than this visits four times the lists.
_MOST_SELECTED = 8192  # For more hits than this, FAISS's heap is slower than a scan.


def candidates_for(k: int) -> int:
    """Room for the quantiser's errors, which rescoring then corrects."""
    return k + max(10, k // 2)


class LocalSegment(FullSegment):
    """Without `candidates`, every search is a scan."""

    def __init__(self, rows: LiveRows, vectors: Vectors, candidates: Candidates | None = None) -> None:
        self._rows, self._vectors, self._candidates = rows, vectors, candidates

    @property
    def approximate(self) -> bool:
        return self._candidates is not None and self._candidates.nprobe > 0

    def ping(self) -> None:
        """Local files are always at hand."""

    def forget(self, removed: Sequence[range]) -> None:
        self._rows = self._rows.without(removed)

    def find(self, search: Search) -> list[Hits]:
        allowed, matches = self._rows.allowed(search.where)
        wanted = candidates_for(search.k) if search.rescore else search.k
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
        dilution = len(allowed) / matches
        count = math.ceil(wanted * dilution)
        if not self.approximate:
            return self._candidates.search(search.queries, count) if search.rescore and count <= GPU_LIMIT else None
        widen = dilution * (search.effort or (4 if search.k > _DEEP else 1))
        if (search.rescore and count > GPU_LIMIT) or wanted > _MOST_SELECTED:
            return None
        if search.rescore:
            return self._candidates.search(search.queries, count, widen, near=search.near)
        # There are no spare candidates here, so the filter has to act inside FAISS.
        only = allowed if dilution > 1 else None
        return self._candidates.search(search.queries, wanted, widen, only, search.near, rounded=True)

    def _scan(self, allowed: Mask, queries: Floats, k: int) -> list[Hits]:
        return [self._hits(*found) for found in scan(self._vectors, np.flatnonzero(allowed), queries, k)]

    def _hits(self, scores: Floats, positions: Ids) -> Hits:
        table = self._rows.rows.table
        return Hits(table["id"][positions], scores, table["photo"][positions])
