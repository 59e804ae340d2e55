"""Filtered search over local rows: FAISS proposes, the stored vectors decide."""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from store.collection import Collection
from store.index.base import Filter, Hits
from store.index.faiss.candidates import GPU_LIMIT, Candidates
from store.index.faiss.rows import Rows
from store.index.faiss.vectors import Vectors, scan
from store.records import Floats, Ids

_EVERYTHING = Filter()
_NARROW_FILTER_ROWS = 4096  # Scanning this many costs less than a widened index search.
_REMEMBERED_FILTERS = 8
_DEEP = 256  # Up to this k the same lists are visited, so that pages join up.


def candidates_for(k: int) -> int:
    """Room for the quantiser's errors, which rescoring then corrects."""
    return k + max(10, k // 2)


class LocalSegment:
    def __init__(self, collection: Collection, rows: Rows, vectors: Vectors, candidates: Candidates | None) -> None:
        self.rows = rows
        self._collection, self._vectors, self._candidates = collection, vectors, candidates
        self._ids = rows.table["id"]
        # Replaced as one, never changed in place, so that searches need no lock.
        self._state: tuple[NDArray[np.bool_], dict[Filter, tuple[NDArray[np.bool_], int]]]
        self._state = (np.ones(len(rows), dtype=bool), {})

    @property
    def approximate(self) -> bool:
        return self._candidates is not None and self._candidates.probes > 0

    def ping(self) -> None:
        """Local files are always at hand."""

    def forget(self, removed: Sequence[range]) -> None:
        alive = self._state[0].copy()
        for ids in removed:
            alive[self.rows.positions(ids)] = False
        self._state = (alive, {})

    def search(self, queries: Floats, k: int, where: Filter, exact: bool) -> list[Hits]:
        allowed, matches = self._allowed(where)
        dilution = len(self.rows) / max(matches, 1)
        count = math.ceil(candidates_for(k) * dilution)
        narrow = matches < min(_NARROW_FILTER_ROWS, len(self.rows))
        if self._candidates is None or exact or narrow or count > GPU_LIMIT:
            return self._scan(np.flatnonzero(allowed), queries, k)
        results = []
        widen = dilution * (4 if k > _DEEP else 1)
        for query, found in zip(queries, self._candidates.search(queries, count, widen), strict=True):
            usable = found[(found >= 0) & allowed[found]][: candidates_for(k)]
            if len(usable) < min(k, matches):
                results += self._scan(np.flatnonzero(allowed), query[None], k)
            else:
                results.append(self._rescore(np.sort(usable), query, k))
        return results

    def _rescore(self, positions: Ids, query: Floats, k: int) -> Hits:
        scores = np.vecdot(self._vectors.take(positions).astype(np.float32), query)
        order = (-scores).argsort(kind="stable")[:k]
        return Hits(self._ids[positions[order]], scores[order])

    def _scan(self, positions: Ids, queries: Floats, k: int) -> list[Hits]:
        scores, found = scan(self._vectors, positions, queries, k)
        return [Hits(self._ids[row], row_scores) for row, row_scores in zip(found, scores, strict=True)]

    def _allowed(self, where: Filter) -> tuple[NDArray[np.bool_], int]:
        alive, remembered = self._state
        answer = remembered.get(where)
        if answer is None:
            mask = alive if where == _EVERYTHING else alive & self.rows.matching(where, self._collection)
            if len(remembered) >= _REMEMBERED_FILTERS:
                remembered.clear()
            answer = remembered[where] = (mask, int(np.count_nonzero(mask)))
        return answer
