"""Giving each mention of a caption a region, and two mentions two regions where the photo has them."""

from collections.abc import Sequence

import numpy as np
from scipy.optimize import linear_sum_assignment

from probe.retrieval.selection import Ranked
from store import Regions
from store.boxes import leaders_of

# A mention leaves a region to another only for one that is at least this share as likely. "A cat beside a cat"
# says that there are two, but "a man ... the surfer" may well be one.
SHARE_IF_REPEATED, SHARE_OTHERWISE = 0.1, 0.5
_RULED_OUT = -1e9


def assign(words: Sequence[str], rankings: Sequence[Sequence[Ranked]], regions: Regions) -> list[Ranked]:
    """One hit from each word's ranking of all of a photo's regions. The joint probability is the highest possible."""
    keys, count = [word.casefold() for word in words], len(regions)
    # (mentions, regions + mentions). A mention's own last column stands for sharing its best region.
    values = np.full((len(keys), count + len(keys)), _RULED_OUT)
    for mention, (key, ranking) in enumerate(zip(keys, rankings, strict=True)):
        own, sharing = _values(ranking, regions, repeated=keys.count(key) > 1)
        values[mention, :count], values[mention, count + mention] = own, sharing
    for key in set(keys):
        mentions = [mention for mention, other in enumerate(keys) if other == key]
        duplicates = leaders_of(regions.boxes, values[mentions, :count].max(axis=0)) != np.arange(count)
        values[np.ix_(np.array(mentions), np.flatnonzero(duplicates))] = _RULED_OUT
    _, columns = linear_sum_assignment(values, maximize=True)
    return [
        next((hit for hit in ranking if hit.id - hit.photo == column), ranking[0])
        for ranking, column in zip(rankings, columns.tolist(), strict=True)
    ]


def _values(ranking: Sequence[Ranked], regions: Regions, repeated: bool) -> tuple[np.ndarray, float]:
    """What each region is worth to a mention, in log probability, and what sharing its best one is."""
    values, best = np.full(len(regions), _RULED_OUT), ranking[0]
    rows, scores = [hit.id - hit.photo for hit in ranking], np.array([hit.score for hit in ranking])
    if best.probability is not None:
        # Scores order the regions whose probabilities round to the same number.
        values[rows] = np.log([max(hit.probability or 0, 1e-30) for hit in ranking]) + 1e-6 * scores
        return values, values[rows[0]] + np.log(SHARE_IF_REPEATED if repeated else SHARE_OTHERWISE)
    # Scores do not say whether there is a second such thing, so the detector's labels decide.
    alike = np.array([regions.labels[row] == regions.labels[rows[0]] for row in rows])
    values[rows] = np.where(alike, scores, _RULED_OUT)
    return values, scores[alike].min() - 1 if repeated else best.score - 1e-6
