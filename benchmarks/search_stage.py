"""The search stage alone: recall against speed, beside usearch on the same vectors."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from usearch.index import Index

from probe import load_published
from store import Collection
from store.index import LiveIndex
from store.index.faiss.vectors import VectorFile
from store.parts import verified_folder
from store.records import Floats

_PADDING = 16


@dataclass(frozen=True)
class Point:
    setting: int
    recall: float
    milliseconds: float


@dataclass(frozen=True)
class Curves:
    default: Point
    ours: list[Point]
    usearch: list[Point]
    usearch_build_seconds: float

    def usearch_at(self, recall: float) -> Point:
        """Its fastest setting that reaches that recall or, failing that, its most accurate."""
        enough = [point for point in self.usearch if point.recall >= recall]
        return min(enough, key=lambda p: p.milliseconds) if enough else max(self.usearch, key=lambda p: p.recall)


def _point(setting: int, search: Callable[[Floats], np.ndarray], queries: Floats, truth: list[np.ndarray]) -> Point:
    times, recalls = [], []
    for query, expected in zip(queries, truth, strict=True):
        started = time.perf_counter()
        found = search(query)
        times.append(1000 * (time.perf_counter() - started))
        recalls.append(np.isin(expected, found).mean())
    return Point(setting, float(np.mean(recalls)), float(np.median(times)))


def measure(collection: Collection, queries: Floats, device: str) -> Curves:
    """The collection must be one approximate shard with ids from 0, as a grown one is."""
    publication, probe = collection.manifest.publication, load_published(collection)
    assert publication
    state, (shard,) = publication.index, publication.index.details["shards"]
    index, tuned = LiveIndex(collection, probe, state, device), shard["probes"]
    truth = [hits.ids for hits in index.search(queries, 10, exact=True)]

    def ours(nprobe: int) -> Point:
        search = partial(index.search, k=10, effort=(nprobe - 0.5) / tuned)  # The index rounds up.
        search(queries)  # Maps the pages in.
        return _point(nprobe, lambda query: search(query[None])[0].ids, queries, truth)

    curve = {nprobe: ours(nprobe) for nprobe in sorted({max(round(tuned * 2 ** (n / 2)), 1) for n in range(-6, 4)})}
    vectors = VectorFile(verified_folder(collection, state.parts[0]) / "vectors.f16", shard["width"])
    started = time.perf_counter()
    graph = _graph(vectors, shard["rows"])
    build_seconds, theirs = time.perf_counter() - started, []
    padded = np.pad(queries, ((0, 0), (0, _PADDING)))
    for expansion in (16, 32, 48, 64, 96, 128, 192, 256, 384, 512, 768, 1024, 2048, 4096):
        graph.expansion_search = expansion
        theirs.append(_point(expansion, lambda query: graph.search(query, 10).keys, padded, truth))
    return Curves(curve[tuned], list(curve.values()), theirs, build_seconds)


def _graph(vectors: VectorFile, count: int) -> Index:
    """Centred, and lifted onto a sphere so that distance ranks as the inner product does.

    That is usearch's best form here: its own inner-product graph stays under a recall of 0.75.
    """
    points = np.pad(vectors.take(np.arange(count)).astype(np.float32), ((0, 0), (0, _PADDING)))
    points -= points.mean(axis=0, dtype=np.float64).astype(np.float32)
    squares = np.vecdot(points, points)
    points[:, -1] = np.sqrt(squares.max() - squares)
    graph = Index(ndim=points.shape[1], metric="l2sq", dtype="f16")
    graph.add(np.arange(count), points)
    return graph


def plot(curves: Curves, title: str, path: Path) -> None:
    figure = Figure(figsize=(6.4, 3.8), layout="constrained")
    axes = figure.subplots()
    for name, points in {"wordpatch": curves.ours, "usearch": curves.usearch}.items():
        axes.plot([p.milliseconds for p in points], [p.recall for p in points], marker="o", markersize=3, label=name)
    axes.plot(curves.default.milliseconds, curves.default.recall, "k*", markersize=12, label="wordpatch's own choice")
    axes.set(xscale="log", xlabel="Median milliseconds a query", ylabel="Recall@10 against exact search", title=title)
    axes.xaxis.set_major_formatter("{x:g}")
    axes.grid(alpha=0.3, which="both")
    axes.legend(loc="lower right")
    figure.savefig(path, dpi=110)
