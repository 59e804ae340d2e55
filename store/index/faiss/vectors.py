"""The float16 vectors that give a hit its final score."""

import os
import weakref
from pathlib import Path
from typing import Protocol

import faiss
import numpy as np
from numpy.typing import NDArray

from store.records import Floats, Ids

Halves = NDArray[np.float16]
_ROWS_PER_SCAN = 16_384


class Vectors(Protocol):
    def take(self, positions: Ids) -> Halves:
        """Those rows; the positions ascend."""


class VectorsInMemory:
    def __init__(self, array: Halves) -> None:
        self.array = array

    def take(self, positions: Ids) -> Halves:
        return self.array[positions]


class VectorFile:
    """Read, not mapped: rescoring touches rows all over, which would make the whole file resident."""

    def __init__(self, path: Path, width: int) -> None:
        self._width = width
        self._descriptor = os.open(path, os.O_RDONLY)
        weakref.finalize(self, os.close, self._descriptor)

    def take(self, positions: Ids) -> Halves:
        size = 2 * self._width
        span = int(positions[-1] - positions[0]) + 1 if len(positions) else 0
        if 0 < span <= 8 * len(positions):
            rows = self._parse(os.pread(self._descriptor, span * size, int(positions[0]) * size))
            return rows if span == len(positions) else rows[positions - positions[0]]
        return self._parse(b"".join([os.pread(self._descriptor, size, row * size) for row in positions.tolist()]))

    def _parse(self, content: bytes) -> Halves:
        return np.frombuffer(content, "<f2").reshape(-1, self._width)


def flat_index(vectors: Halves) -> faiss.Index:
    index = faiss.IndexScalarQuantizer(vectors.shape[1], faiss.ScalarQuantizer.QT_fp16, faiss.METRIC_INNER_PRODUCT)
    index.add_sa_codes(vectors.view(np.uint8))
    return index


def scan(vectors: Vectors, positions: Ids, queries: Floats, k: int) -> tuple[Floats, Ids]:
    """Exact search among those positions, in bounded memory: scores and positions, best first."""
    scores = np.empty((len(queries), 0), np.float32)
    found = np.empty((len(queries), 0), np.int64)
    for start in range(0, len(positions), _ROWS_PER_SCAN):
        chunk = positions[start : start + _ROWS_PER_SCAN]
        chunk_scores, rows = flat_index(vectors.take(chunk)).search(queries, min(k, len(chunk)))
        scores, found = np.hstack([scores, chunk_scores]), np.hstack([found, chunk[rows]])
        order = np.lexsort((found, -scores))[:, :k]
        scores, found = np.take_along_axis(scores, order, 1), np.take_along_axis(found, order, 1)
    return scores, found
