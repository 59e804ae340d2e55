"""Spearman's correlation and purity, each with its bootstrap."""

import warnings
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.stats import rankdata

from store.errors import InvalidInputError, TooLargeError

Doubles = NDArray[np.float64]
CLUSTERERS = ("kmeans", "ward", "average-cosine", "complete-cosine", "average-euclidean", "complete-euclidean")
MAX_CLUSTERED = 20_000  # Linkage holds every distance.


@dataclass(frozen=True, eq=False)
class Estimate:
    """A score and its value in each resample. One seed resamples alike, so a difference of two is a paired one."""

    value: float
    resampled: Doubles

    def __sub__(self, other: "Estimate") -> "Estimate":
        return Estimate(self.value - other.value, self.resampled - other.resampled)

    @property
    def interval(self) -> tuple[float, float] | None:
        """The middle 95%."""
        defined = self.resampled[np.isfinite(self.resampled)]
        return (float(np.quantile(defined, 0.025)), float(np.quantile(defined, 0.975))) if len(defined) else None


def unit(vectors: NDArray[np.floating]) -> Doubles:
    doubles = vectors.astype(np.float64)
    scaled: Doubles = doubles / np.maximum(np.linalg.norm(doubles, axis=-1, keepdims=True), 1e-300)
    return scaled


def spearman(cosines: Doubles, ratings: Doubles, resamples: int, seed: int) -> Estimate | None:
    """None where either side is constant."""
    if len(set(cosines)) < 2 or len(set(ratings)) < 2:
        return None
    resampled = [_rank_correlation(cosines[rows], ratings[rows]) for rows in _draws(len(ratings), resamples, seed)]
    return Estimate(float(_rank_correlation(cosines, ratings)), np.concatenate([[], *resampled]))


def mean(values: NDArray[np.generic], resamples: int, seed: int) -> Estimate:
    resampled = [values[rows].mean(axis=1) for rows in _draws(len(values), resamples, seed)]
    return Estimate(float(values.mean()), np.concatenate([[], *resampled]))


def in_majority(clusters: NDArray[np.integer], classes: Sequence[object]) -> NDArray[np.bool_]:
    """Whether each item has its cluster's commonest class. Purity is the mean of this."""
    gold = np.unique(np.array(classes), return_inverse=True)[1]
    counts = np.zeros((clusters.max() + 1, gold.max() + 1), int)
    np.add.at(counts, (clusters, gold), 1)
    hits: NDArray[np.bool_] = gold == counts.argmax(axis=1)[clusters]
    return hits


def cluster(units: Doubles, count: int, clusterer: str, seed: int) -> NDArray[np.integer]:
    from sklearn.cluster import AgglomerativeClustering, KMeans

    if clusterer not in CLUSTERERS:
        raise InvalidInputError(f"There is no clusterer '{clusterer}'. Choose from: {', '.join(CLUSTERERS)}, best.")
    if len(units) > MAX_CLUSTERED:
        raise TooLargeError(f"{len(units):,} words are more than the {MAX_CLUSTERED:,} that can be clustered.")
    method, _, metric = clusterer.partition("-")
    if method == "kmeans":
        model = KMeans(count, n_init=10, random_state=seed)
    else:
        model = AgglomerativeClustering(count, linkage=method, metric=metric or "euclidean")
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Number of distinct clusters")  # Missing words share the mean vector.
        return np.asarray(model.fit_predict(units.astype(np.float32)))


def _rank_correlation(left: Doubles, right: Doubles) -> Doubles:
    middle = (left.shape[-1] + 1) / 2
    x, y = rankdata(left, axis=-1) - middle, rankdata(right, axis=-1) - middle
    with np.errstate(invalid="ignore"):
        return np.asarray((x * y).sum(axis=-1) / np.sqrt((x * x).sum(axis=-1) * (y * y).sum(axis=-1)))


def _draws(items: int, resamples: int, seed: int) -> Iterator[NDArray[np.int64]]:
    generator, at_once = np.random.default_rng(seed), max(1, 200_000 // items)
    for start in range(0, resamples, at_once):
        yield generator.integers(items, size=(min(at_once, resamples - start), items))
