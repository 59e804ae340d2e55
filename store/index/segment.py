"""Filtered search over local rows: FAISS proposes, the stored vectors decide."""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from store.collection import Collection
from store.index.base import Filter, Hits
from store.index.candidates import GPU_LIMIT, Candidates
from store.index.rows import Rows
from store.index.vectors import Vectors, scan
from store.records import Floats, Ids

_EVERYTHING = Filter()
_NARROW_FILTER_ROWS = 4096  # Scanning this many costs less than a widened index search.
_REMEMBERED_FILTERS = 8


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
        for query, found in zip(queries, self._candidates.search(queries, count, dilution), strict=True):
            usable = found[(found >= 0) & allowed[found]][: candidates_for(k)]
            positions = np.sort(usable) if len(usable) >= min(k, matches) else np.flatnonzero(allowed)
            results += self._scan(positions, query[None], k)
        return results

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
