"""Choosing an index for a set of vectors, and how much of it a query must visit."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

import faiss
import numpy as np
from faiss.contrib.ivf_tools import add_preassigned

from store.index.faiss.candidates import CandidateIndex
from store.index.faiss.hardware import GPU_LIMIT, limit_threads, try_on_gpu
from store.index.faiss.segment import candidates_for
from store.index.faiss.vectors import Halves, Vectors, flat_index
from store.records import Floats, Ids

RECALL_TARGET = 0.98
# Up to here a flat index is scanned in about a millisecond. A GPU has the same limit, so that its shards are the same.
FLAT_ROWS = 30_000
_TRAINING_ROWS_PER_LIST = 40
_ROWS_PER_ADD = 8192
_ROUTING_RIDGE = 0.05  # As a share of the queries' mean second moment.
_NPROBE_GROWTH = 1.15


@dataclass(frozen=True, eq=False)
class TunedIndex:
    """A flat index has an `nprobe` of 0, and no centroids."""

    index: faiss.Index
    nprobe: int = 0
    recall: float = 1.0
    centroids: Floats | None = None


def build_index(vectors: Vectors, count: int, queries: Floats, device: str) -> TunedIndex:
    """Both kinds clone to a GPU, and both are returned in CPU form."""
    limit_threads()
    if count <= FLAT_ROWS:
        return TunedIndex(flat_index(vectors.take(np.arange(count))))
    queries, for_routing = np.split(queries, [len(queries) // 4 + 1])  # Recall is measured on queries not yet used.
    build = partial(_inverted_file, vectors, count, for_routing)
    index, centroids = try_on_gpu(device, partial(build, gpu=True)) or build(gpu=False)
    truth = _exact_top_ten(vectors, count, queries)
    nprobe, most = 1, min(index.nlist, GPU_LIMIT)
    while (recall := _recall(CandidateIndex(index, nprobe), queries, truth)) < RECALL_TARGET and nprobe < most:
        nprobe = min(math.ceil(nprobe * _NPROBE_GROWTH), most)
    index.nprobe = nprobe
    return TunedIndex(index, nprobe, recall, centroids)


def _chunks(vectors: Vectors, count: int) -> Iterator[tuple[int, Halves]]:
    for start in range(0, count, _ROWS_PER_ADD):
        yield start, vectors.take(np.arange(start, min(start + _ROWS_PER_ADD, count)))


def _exact_top_ten(vectors: Vectors, count: int, queries: Floats) -> Ids:
    """Unlike `scan`, this spreads its hundreds of queries over FAISS's threads."""
    heap = faiss.ResultHeap(len(queries), 10, keep_max=True)
    for start, chunk in _chunks(vectors, count):
        scores, positions = flat_index(chunk).search(queries, min(10, len(chunk)))
        heap.add_result(scores, positions + start)
    heap.finalize()
    best: Ids = heap.I
    return best


def _recall(candidates: CandidateIndex, queries: Floats, truth: Ids) -> float:
    _, found = candidates.search(queries, candidates_for(truth.shape[1]))
    return float((truth[:, :, None] == found[:, None, :]).any(axis=2).mean())


def _inverted_file(vectors: Vectors, count: int, queries: Floats, gpu: bool) -> tuple[faiss.IndexIVF, Floats]:
    """The index and its centroids. Lists are filled by distance, and visited in order of their predicted best score."""
    nlist = round(2 * math.sqrt(count))
    chosen = np.random.default_rng(0).choice(count, min(count, nlist * _TRAINING_ROWS_PER_LIST), replace=False)
    sample = vectors.take(np.sort(chosen)).astype(np.float32)
    width = sample.shape[1]
    clusters = faiss.Kmeans(width, nlist, niter=8, seed=0, gpu=gpu, min_points_per_centroid=1)
    clusters.train(sample)
    routes = faiss.IndexFlatIP(width)
    routes.add(clusters.centroids)
    kind = faiss.ScalarQuantizer.QT_8bit
    index = faiss.IndexIVFScalarQuantizer(routes, width, nlist, kind, faiss.METRIC_INNER_PRODUCT, False)
    index.train(sample)
    best = np.full((nlist, len(queries)), -np.inf, np.float32)
    for _, halves in _chunks(vectors, count):
        chunk = halves.astype(np.float32)
        _, nearest = clusters.assign(chunk)
        add_preassigned(index, chunk, nearest)
        for number, scores in zip(nearest.tolist(), chunk @ queries.T, strict=True):
            np.maximum(best[number], scores, out=best[number])
    routes.reset()  # Codes are not relative to their centroids, so those may be replaced.
    routes.add(_routes(clusters.centroids, queries, best))
    return index, clusters.centroids


def _routes(centroids: Floats, queries: Floats, best: Floats) -> Floats:
    """For each list, the vector whose product with a query predicts the list's best score.

    A centroid predicts the mean score, but hits are outliers: routing by it reads ten times the rows.
    """
    excess = np.where(np.isfinite(best), best - centroids @ queries.T, 0).T.astype(np.float64)
    moments, typical = queries.T.astype(np.float64) @ queries, excess.mean(axis=0)
    penalty = np.eye(len(moments)) * (np.trace(moments) / len(moments) + 1e-9)
    constant = np.linalg.solve(moments + 1e-4 * penalty, queries.sum(axis=0))  # Its product with any query is near 1.
    slopes = np.linalg.solve(moments + _ROUTING_RIDGE * penalty, queries.T @ (excess - typical))
    routes: Floats = (centroids + slopes.T + np.outer(typical, constant)).astype(np.float32)
    return routes
