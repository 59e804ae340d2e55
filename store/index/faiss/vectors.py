"""The float16 vectors that give a hit its final score, and exact search among them."""

import os
import weakref
from itertools import pairwise
from pathlib import Path
from typing import Protocol

import faiss
import numpy as np
from numpy.typing import NDArray

from store.index.faiss.hardware import limit_threads
from store.records import Floats, Ids

Halves = NDArray[np.float16]
_ROWS_PER_READ = 2048
_SCORES_AT_ONCE = 1 << 24  # 64 MB.


class Vectors(Protocol):
    def take(self, positions: Ids) -> Halves:
        """Those rows; the positions ascend."""


class VectorsInMemory:
    def __init__(self, array: Halves) -> None:
        self.array = array

    def take(self, positions: Ids) -> Halves:
        if len(positions) and positions[-1] - positions[0] == len(positions) - 1:
            return self.array[positions[0] : positions[-1] + 1]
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


class InnerProducts:
    """Gives every row's inner product with a query, bit for bit as `flat_index(vectors).search` would.

    It is an inverted file of one list, since only that has a range search with the same fast kernel and no heap.
    """

    def __init__(self, vectors: Halves) -> None:
        width = vectors.shape[1]
        quantizer = faiss.IndexFlatIP(width)
        quantizer.add(np.zeros((1, width), np.float32))
        kind = faiss.ScalarQuantizer.QT_fp16
        self._index = faiss.IndexIVFScalarQuantizer(quantizer, width, 1, kind, faiss.METRIC_INNER_PRODUCT, False)
        self._index.is_trained = True
        self.replace(vectors)

    def replace(self, vectors: Halves) -> None:
        """Cheaper than a new InnerProducts, since the memory is used again."""
        rows, codes = np.arange(len(vectors)), np.ascontiguousarray(vectors).view(np.uint8)
        self._index.invlists.resize(0, 0)
        self._index.invlists.add_entries(0, len(rows), faiss.swig_ptr(rows), faiss.swig_ptr(codes))
        self._index.ntotal = len(rows)

    def scores(self, queries: Floats) -> Floats:
        """(queries, rows). A score that is NaN becomes minus infinity."""
        limit_threads()
        ends, found, rows = self._index.range_search(queries, -np.inf)
        scores = np.full((len(queries), self._index.ntotal), -np.inf, np.float32)
        for row, (start, stop) in zip(scores, pairwise(ends.tolist()), strict=True):
            row[rows[start:stop]] = found[start:stop]
        return scores


def best_positions(scores: Floats, k: int) -> Ids:
    """Where the k highest scores are, best first, and equal ones in order of position."""
    if k >= len(scores):
        return np.argsort(-scores, kind="stable")
    contenders = np.flatnonzero(scores >= np.partition(scores, -k)[-k])
    return contenders[np.argsort(-scores[contenders], kind="stable")[:k]]


def scan(vectors: Vectors, positions: Ids, queries: Floats, k: int) -> list[tuple[Floats, Ids]]:
    """Exact search among those positions: each query's scores and positions, best first.

    Whatever k is, a query costs one pass, one partition and a sort of its hits.
    """
    results, together = [], max(_SCORES_AT_ONCE // max(len(positions), 1), 1)
    products = InnerProducts(vectors.take(positions[:1]))
    for first in range(0, len(queries), together):
        group = queries[first : first + together]
        scores = np.empty((len(group), len(positions)), np.float32)
        for start in range(0, len(positions), _ROWS_PER_READ):
            chunk = slice(start, start + _ROWS_PER_READ)
            products.replace(vectors.take(positions[chunk]))
            scores[:, chunk] = products.scores(group)
        for row in scores:
            best = best_positions(row, k)
            results.append((row[best], positions[best]))
    return results
