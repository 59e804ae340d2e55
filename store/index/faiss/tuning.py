"""Choosing an index for a set of vectors, and how much of it a query must visit."""

import math
from dataclasses import dataclass

import faiss
import numpy as np
from faiss.contrib.ivf_tools import add_preassigned

from store.index.faiss.candidates import GPU_LIMIT, GPU_LOCK, Candidates
from store.index.faiss.segment import candidates_for
from store.index.faiss.vectors import Vectors, flat_index, scan
from store.records import Floats, Ids

RECALL_TARGET = 0.98
# Up to here an exact scan takes about a millisecond. A GPU scans far more in that time.
FLAT_ROWS = {"cpu": 30_000, "cuda": 250_000}
_TRAINING_ROWS_PER_LIST = 40
_ROWS_PER_ADD = 8192
_ROUTING_RIDGE = 0.05


@dataclass(frozen=True)
class Tuned:
    index: faiss.Index
    probes: int
    recall: float
    lists: int = 0


def build_index(vectors: Vectors, count: int, queries: Floats, device: str) -> Tuned:
    """Both kinds clone to a GPU, and both are returned in CPU form."""
    if count <= FLAT_ROWS[device]:
        return Tuned(flat_index(vectors.take(np.arange(count))), probes=0, recall=1.0)
    queries, for_routing = np.split(queries, [len(queries) // 4 + 1])  # Recall is measured on queries not yet used.
    index = _inverted_lists(vectors, count, for_routing, device)
    _, truth = scan(vectors, np.arange(count), queries, 10)
    probes, most = 1, min(index.nlist, GPU_LIMIT)
    while (recall := _recall(Candidates(index, probes), queries, truth)) < RECALL_TARGET and probes < most:
        probes = min(math.ceil(probes * 1.15), most)
    index.nprobe = probes
    return Tuned(index, probes, recall, index.nlist)


def _recall(candidates: Candidates, queries: Floats, truth: Ids) -> float:
    found = candidates.search(queries, candidates_for(truth.shape[1]))
    return float((truth[:, :, None] == found[:, None, :]).any(axis=2).mean())


def _inverted_lists(vectors: Vectors, count: int, queries: Floats, device: str) -> faiss.IndexIVF:
    """Lists are filled by distance, and visited in order of the best score that each is predicted to hold."""
    lists = round(2 * math.sqrt(count))
    chosen = np.random.default_rng(0).choice(count, min(count, lists * _TRAINING_ROWS_PER_LIST), replace=False)
    sample = vectors.take(np.sort(chosen)).astype(np.float32)
    width = sample.shape[1]
    clusters = faiss.Kmeans(width, lists, niter=8, seed=0, gpu=device == "cuda", min_points_per_centroid=1)
    with GPU_LOCK:
        clusters.train(sample)
    routes = faiss.IndexFlatIP(width)
    routes.add(clusters.centroids)
    kind = faiss.ScalarQuantizer.QT_8bit
    index = faiss.IndexIVFScalarQuantizer(routes, width, lists, kind, faiss.METRIC_INNER_PRODUCT, False)
    index.train(sample)
    best = np.full((lists, len(queries)), -np.inf, np.float32)
    for start in range(0, count, _ROWS_PER_ADD):
        chunk = vectors.take(np.arange(start, min(start + _ROWS_PER_ADD, count))).astype(np.float32)
        with GPU_LOCK:
            _, nearest = clusters.assign(chunk)
        add_preassigned(index, chunk, nearest)
        for number, scores in zip(nearest.tolist(), chunk @ queries.T, strict=True):
            np.maximum(best[number], scores, out=best[number])
    routes.reset()  # Codes are not relative to their centroids, so those may be replaced.
    routes.add(_routes(clusters.centroids, queries, best))
    return index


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
