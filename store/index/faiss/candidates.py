"""A FAISS index that proposes candidates, on the CPU or on the GPUs."""

import math
from functools import cached_property, partial
from typing import Any

import faiss
import numpy as np
from faiss.contrib.inspect_tools import get_invlist

from store.index.faiss.hardware import GPU_LIMIT, GpuSearch, limit_threads
from store.index.rows import Mask
from store.records import Floats, Ids

# For a large batch FAISS picks lists with another kernel, whose rounding could change a query's hits.
_QUERIES_AT_ONCE = 16
_FEWEST_NEAR_LISTS = 16
_LOWEST_SUM = -(2**31)  # Padding has the lowest float as its score, which would overflow when it is scaled.


class CandidateIndex:
    """`nprobe` is how many inverted lists a query visits; 0 means that the index is flat."""

    def __init__(
        self, index: faiss.Index, nprobe: int, gpu: GpuSearch | None = None, centroids: Floats | None = None
    ) -> None:
        self.nprobe = nprobe
        self._index: Any = index
        self._gpu, self._stored_centroids = gpu, centroids

    @property
    def on_gpu(self) -> bool:
        return self._gpu is not None

    def search(
        self,
        queries: Floats,
        count: int,
        widen: float = 1.0,
        only: Mask | None = None,
        near: Floats | None = None,
        rounded: bool = False,
    ) -> tuple[Floats, Ids]:
        """Scores and positions, (queries, count) each; positions are padded with -1.

        `only` and `near` need an inverted file, and `near` runs on the CPU.
        With `rounded`, the CPU may round the queries to 8 bits, which scans an inverted file twice as fast.
        """
        limit_threads()
        nprobe = math.ceil(min(self.nprobe * widen, self._index.nlist, GPU_LIMIT)) if self.nprobe else 0
        on_cpu = partial(self._search_on_cpu, count=count, nprobe=nprobe, only=only, near=near, rounded=rounded)
        # A GPU accepts selectors and ignores them, so it is asked for more rows, and the others are dropped here.
        allowed = self._index.ntotal if only is None else int(np.count_nonzero(only))
        if self._gpu is None or near is not None or count * self._index.ntotal > GPU_LIMIT * allowed:
            return on_cpu(queries)
        if (found := self._gpu(queries, min(count + self._index.ntotal - allowed, GPU_LIMIT), nprobe)) is None:
            return on_cpu(queries)
        if only is None:
            return found
        kept = (found[1] >= 0) & only[found[1]]
        first = np.argsort(~kept, axis=1, kind="stable")[:, :count]
        scores = np.take_along_axis(found[0], first, 1)
        positions = np.take_along_axis(np.where(kept, found[1], -1), first, 1)
        if (crowded_out := (positions[:, -1] < 0) & (found[1][:, -1] >= 0)).any():
            scores[crowded_out], positions[crowded_out] = on_cpu(queries[crowded_out])
        return scores, positions

    def _search_on_cpu(
        self, queries: Floats, count: int, nprobe: int, only: Mask | None, near: Floats | None, rounded: bool
    ) -> tuple[Floats, Ids]:
        parameters = faiss.SearchParametersIVF(nprobe=nprobe) if nprobe else None
        if only is not None and parameters:
            bitmap = np.packbits(only, bitorder="little")
            selector = parameters.sel = faiss.IDSelectorBitmap(bitmap)  # noqa: F841  The name keeps it alive.
        batches = np.split(queries, range(_QUERIES_AT_ONCE, len(queries), _QUERIES_AT_ONCE))
        if near is not None:
            found = [
                _search_lists(self._index, query[None], count, self._lists_for(query, vector, nprobe)[None], parameters)
                for query, vector in zip(queries, near, strict=True)
            ]
        elif rounded and nprobe:
            found = [self._search_rounded(batch, count, parameters) for batch in batches]
        else:
            found = [self._index.search(batch, count, params=parameters) for batch in batches]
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

    def _search_rounded(self, queries: Floats, count: int, parameters: Any) -> tuple[Floats, Ids]:
        """A code c stands for least + (c + 0.5) / 255 * span, so a score is linear in the bytes c - 128."""
        least, span = faiss.vector_to_array(self._index.sq.trained).reshape(2, -1)
        weights = queries * span / 255
        steps = np.abs(weights).max(axis=1, keepdims=True) / 127 + 1e-30
        lists = self._index.quantizer.search(queries, parameters.nprobe)[1]
        sums, positions = _search_lists(self._as_bytes, (weights / steps).round(), count, lists, parameters)
        return sums.clip(_LOWEST_SUM) * steps + np.vecdot(queries, least + span * 128.5 / 255)[:, None], positions

    @cached_property
    def _as_bytes(self) -> Any:
        """The same lists, read as whole numbers, which FAISS multiplies without turning them into floats."""
        own, kind = self._index, faiss.ScalarQuantizer.QT_8bit_direct_signed
        view = faiss.IndexIVFScalarQuantizer(own.quantizer, own.d, own.nlist, kind, faiss.METRIC_INNER_PRODUCT, False)
        view.replace_invlists(own.invlists, False)
        view.is_trained, view.ntotal = True, own.ntotal
        return view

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


def _search_lists(index: Any, queries: Floats, count: int, lists: Ids, parameters: Any) -> tuple[Floats, Ids]:
    """`lists` has a row for each query."""
    scores, positions = np.empty((len(queries), count), np.float32), np.empty((len(queries), count), np.int64)
    list_scores = np.zeros(lists.shape, np.float32)  # Unused, since codes are not relative to their centroids.
    parameters.nprobe = lists.shape[1]
    pointers = map(faiss.swig_ptr, (lists, list_scores, scores, positions))
    # The Python wrapper of this method takes no parameters.
    index.search_preassigned_c(len(queries), faiss.swig_ptr(queries), count, *pointers, False, parameters)
    return scores, positions
