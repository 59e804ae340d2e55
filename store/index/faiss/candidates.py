"""A FAISS index that proposes candidates, on the CPU or on the GPUs."""

import math
from functools import cached_property
from typing import Any

import faiss
import numpy as np
from faiss.contrib.inspect_tools import get_invlist

from store.index.faiss.hardware import GPU_LIMIT, GpuIndex, faiss_device, limit_threads
from store.index.rows import Mask
from store.records import Floats, Ids

__all__ = ["Candidates", "faiss_device"]

# For a large batch FAISS picks lists with another kernel, whose rounding could change a query's hits.
_QUERIES_AT_ONCE = 16
_FEWEST_NEAR_LISTS = 16


class Candidates:
    """`nprobe` is how many inverted lists a query visits; 0 means that the index is flat."""

    def __init__(
        self, index: faiss.Index, nprobe: int, gpu: GpuIndex | None = None, centroids: Floats | None = None
    ) -> None:
        self.nprobe = nprobe
        self._index: Any = index
        self._gpu, self._stored_centroids = gpu, centroids

    def search(
        self, queries: Floats, count: int, widen: float = 1.0, only: Mask | None = None, near: Floats | None = None
    ) -> tuple[Floats, Ids]:
        """Scores and positions, (queries, count) each; positions are padded with -1.

        `only` and `near` need an inverted file. They run on the CPU, since a GPU accepts selectors and ignores them.
        """
        limit_threads()
        nprobe = math.ceil(min(self.nprobe * widen, self._index.nlist, GPU_LIMIT)) if self.nprobe else 0
        if self._gpu and only is None and near is None and count <= GPU_LIMIT:
            return self._gpu.search(queries, count, nprobe)
        parameters = faiss.SearchParametersIVF(nprobe=nprobe) if nprobe else None
        if only is not None and parameters:
            bitmap = np.packbits(only, bitorder="little")
            selector = parameters.sel = faiss.IDSelectorBitmap(bitmap)  # noqa: F841  The name keeps it alive.
        if near is None:
            batches = np.split(queries, range(_QUERIES_AT_ONCE, len(queries), _QUERIES_AT_ONCE))
            found = [self._index.search(batch, count, params=parameters) for batch in batches]
        else:
            found = [
                self._search_lists(query, count, self._lists_for(query, vector, nprobe), parameters)
                for query, vector in zip(queries, near, strict=True)
            ]
        return np.vstack([scores for scores, _ in found]), np.vstack([positions for _, positions in found])

    def _lists_for(self, query: Floats, near: Floats, nprobe: int) -> Ids:
        """The lists that routing picks, those with the best mean score, and those that lie nearest to `near`.

        Routing is learned on text, and may pass over the list of the very region that a query was made from.
        """
        count = max(nprobe, _FEWEST_NEAR_LISTS)
        routed = self._index.quantizer.search(query[None], nprobe)[1][0]
        best = np.argsort(-np.vecdot(self._centroids, query), kind="stable")[:count]
        nearest = np.argsort(np.linalg.norm(self._centroids - near, axis=1), kind="stable")[:count]
        return np.unique(np.concatenate([routed, best, nearest]))

    def _search_lists(self, query: Floats, count: int, lists: Ids, parameters: Any) -> tuple[Floats, Ids]:
        scores, positions = np.empty((1, count), np.float32), np.empty((1, count), np.int64)
        list_scores = np.zeros(len(lists), np.float32)  # Unused, since codes are not relative to their centroids.
        parameters.nprobe = len(lists)
        pointers = map(faiss.swig_ptr, (lists, list_scores, scores, positions))
        # The Python wrapper of this method takes no parameters.
        self._index.search_preassigned_c(1, faiss.swig_ptr(query), count, *pointers, False, parameters)
        return scores, positions

    @cached_property
    def _centroids(self) -> Floats:
        """(nlist, width). For a shard that was saved without them, the mean of each list stands in."""
        if self._stored_centroids is not None:
            return self._stored_centroids
        means = np.full((self._index.nlist, self._index.d), np.nan, np.float32)  # An empty list sorts last.
        for number in range(self._index.nlist):
            _, codes = get_invlist(self._index.invlists, number)
            if len(codes):
                means[number] = self._index.sq.decode(codes).mean(axis=0)
        return means
