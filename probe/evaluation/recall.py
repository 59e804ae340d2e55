"""Instance recall (IR@k) and category recall (CR@k)."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from store.records import Floats, Ids

MISS = np.iinfo(np.int64).max
_QUERIES_PER_CHUNK = 512


@dataclass(frozen=True, eq=False)
class Ranks:
    """For each query, from 1: its own region's place, its category's first place; and the top gallery row."""

    instance: Ids
    category: Ids
    best: Ids


def rank(queries: Floats, gallery: Floats, targets: Sequence[int], categories: Sequence[str]) -> Ranks:
    """`targets` are rows of the gallery and `categories` its labels, of which an empty one matches nothing.

    Equal scores go in gallery order, so a constant scorer does no better than chance.
    """
    _, codes = np.unique(np.array(categories, dtype=str), return_inverse=True)
    rows = np.arange(len(gallery))
    codes = np.where([bool(category) for category in categories], codes, -1 - rows)
    instance, category, best = (np.empty(len(queries), np.int64) for _ in range(3))
    for start in range(0, len(queries), _QUERIES_PER_CHUNK):
        chunk = slice(start, start + _QUERIES_PER_CHUNK)
        scores, own = np.nan_to_num(queries[chunk] @ gallery.T, nan=-1e30), np.asarray(targets[chunk])
        first_of_kind = np.where(codes == codes[own, None], scores, -np.inf).argmax(axis=1)
        instance[chunk], category[chunk] = _place(scores, own), _place(scores, first_of_kind)
        best[chunk] = scores.argmax(axis=1)
    return Ranks(instance, category, best)


def _place(scores: Floats, columns: Ids) -> Ids:
    own = np.take_along_axis(scores, columns[:, None], axis=1)
    ahead = (scores > own) | ((scores == own) & (np.arange(scores.shape[1]) < columns[:, None]))
    places: Ids = 1 + ahead.sum(axis=1)
    return places


def recall_at(ranks: Ids, ks: Sequence[int]) -> dict[int, float]:
    return {k: float(np.mean(ranks <= k)) if len(ranks) else 0.0 for k in ks}
