"""The study's arithmetic. Every score is in percent."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from math import comb
from statistics import fmean, stdev
from typing import Self

from scipy import stats

HELD, FAILED, WITHIN_SPREAD, NOT_RUN = "held", "failed", "within the spread", "not run"
CONFIDENCE = 0.95


@dataclass(frozen=True)
class Score:
    """A value for each split, None where a split gives none; their mean and sample standard deviation."""

    mean: float | None
    deviation: float | None
    splits: list[float | None]

    @classmethod
    def of(cls, splits: Sequence[float | None]) -> Self:
        values = [value for value in splits if value is not None]
        return cls(fmean(values) if values else None, stdev(values) if len(values) > 1 else None, list(splits))

    def __sub__(self, other: "Score") -> "Score":
        """Split by split, which cancels what makes one split harder than another."""
        pairs = zip(self.splits, other.splits, strict=True)
        return Score.of([None if first is None or second is None else first - second for first, second in pairs])

    def __format__(self, sign: str) -> str:
        if self.mean is None:
            return "–"
        return f"{self.mean:{sign}z.1f}" + ("" if self.deviation is None else f" ± {self.deviation:.1f}")


def verdict(difference: Score) -> str:
    """Whether the t interval of a paired difference lies above zero, below it or across it."""
    if difference.mean is None or difference.deviation is None:
        return NOT_RUN
    count = sum(value is not None for value in difference.splits)
    margin = stats.t.ppf((1 + CONFIDENCE) / 2, count - 1) * difference.deviation / count**0.5
    if abs(difference.mean) <= margin:
        return WITHIN_SPREAD
    return HELD if difference.mean > 0 else FAILED


def chance(gallery: int, right: int, k: int) -> float:
    """The exact probability that k random regions include one of the `right` ones."""
    k = min(k, gallery)
    return 100 * (1 - comb(gallery - right, k) / comb(gallery, k))


def matched_recall(
    hits: Sequence[bool], categories: Sequence[str], marked: Sequence[bool]
) -> tuple[float | None, float | None, int]:
    """Recall of the marked queries and of the others, with the same mix of categories; and the size of each side.

    A category counts as often as its smaller side has queries. Without this, adjectives would get the credit
    for the kinds of noun that attract them.
    """
    sides: dict[str, tuple[list[bool], list[bool]]] = defaultdict(lambda: ([], []))
    for hit, category, mark in zip(hits, categories, marked, strict=True):
        sides[category][not mark].append(hit)
    both = [side for side in sides.values() if all(side)]
    weights = [min(map(len, side)) for side in both]
    if not both:
        return None, None, 0
    first, second = (100 * fmean([fmean(side[which]) for side in both], weights) for which in (0, 1))
    return first, second, sum(weights)
