"""Comparing one photo's annotations with each class's probability for each of its regions."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from probe.evaluation.instances import Annotation
from store.boxes import SAME_OBJECT, areas, leaders_of, overlaps, shared_areas
from store.records import Floats

_TRUST = 10  # Most labels are right, so another class must be this many times as likely.
_DOUBT = 0.01  # Keeps a box that fits no class at all from looking mislabelled.


@dataclass(frozen=True)
class Suspect:
    """The region `row` looks like the class `category`. `annotation` is the box that says otherwise, if any."""

    suspicion: float
    row: int
    category: int
    probability: float
    annotation: Annotation | None = None
    annotated_probability: float | None = None


class PhotoAudit:
    """`boxes` is (regions, 4), and `chances` is (classes, regions). No region is held to be of a class not `judged`."""

    def __init__(
        self, annotations: Sequence[Annotation], boxes: Floats, chances: Floats, judged: Sequence[bool] | None = None
    ) -> None:
        self._judged = np.ones(len(chances), bool) if judged is None else np.array(judged)
        self._annotations, self._boxes, self._chances = annotations, boxes, chances
        drawn = np.array([each.box for each in annotations], np.float32).reshape(-1, 4)
        self._classes = np.array([each.category for each in annotations], np.int64)
        self._crowds = np.array([each.crowd for each in annotations], bool)
        # Both are (annotations, regions).
        self._fits = overlaps(drawn, boxes)
        smaller = np.minimum.outer(areas(drawn), areas(boxes)).clip(min=1e-6)
        self._nested = shared_areas(drawn, boxes) / smaller  # How much of the smaller box lies in the larger.

    def checked(self) -> int:
        """How many annotations have a region that fits them. Nothing can be said of the others."""
        return int(((self._fits >= SAME_OBJECT).any(axis=1) & ~self._crowds).sum())

    def missing(self, min_probability: float) -> Iterator[Suspect]:
        """Likely objects without a box, one region for each.

        A region is the less suspect, the more it lies inside or around a box of its class, such as a crowd's.
        """
        chances = np.where(self._judged[:, None], self._chances, -1)
        best, chance = chances.argmax(axis=0), chances.max(axis=0)
        own_class = self._classes[:, None] == best
        boxed = (self._fits[~self._crowds] >= SAME_OBJECT).any(axis=0)
        in_crowd = (own_class & self._crowds[:, None] & (self._nested > 0.5)).any(axis=0)
        suspicion = chance * (1 - 0.8 * (self._nested * own_class).max(axis=0, initial=0))
        candidates = np.flatnonzero((chance >= min_probability) & ~boxed & ~in_crowd)
        for row in candidates[np.unique(leaders_of(self._boxes[candidates], chance[candidates]))].tolist():
            yield Suspect(float(suspicion[row]), row, int(best[row]), float(chance[row]))

    def wrong_class(self) -> Iterator[Suspect]:
        """Boxes whose regions are far likelier to be of another class, which no other box there accounts for.

        The box shows that something is there, so the other class need not be likely by itself.
        """
        fitting = self._fits >= SAME_OBJECT
        unexplained = self._chances * self._judged[:, None]
        for category, rows in zip(self._classes, fitting, strict=True):
            unexplained[category, rows] = 0
        for annotation, fits, rows in zip(self._annotations, self._fits, map(np.flatnonzero, fitting), strict=True):
            if not len(rows) or annotation.crowd:
                continue
            # (classes, fitting regions). A region that fits loosely may be a neighbour, so it counts for less.
            evidence = unexplained[:, rows] * fits[rows] ** 2
            category, at = map(int, np.unravel_index(evidence.argmax(), evidence.shape))
            own = float(self._chances[annotation.category, rows].max())
            odds = float(evidence[category, at]) / (_TRUST * own + _DOUBT)
            if odds >= 1:
                other = float(unexplained[category, rows[at]])
                yield Suspect(odds / (1 + odds), int(rows[at]), category, other, annotation, own)
