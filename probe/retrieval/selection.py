"""Which hits are shown: one box for each object, and no more from a photo than was asked."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import NamedTuple

import numpy as np

from probe.retrieval.scope import Scope
from store.boxes import overlaps


class Ranked(NamedTuple):
    id: int
    photo: int
    score: float
    probability: float | None


@dataclass(frozen=True)
class Selection:
    """Which hits are shown. `right` come first and `wrong` last, whatever their scores. No cap drops `right`.

    `left_out` are ids that the stages may not bring, which includes those two.
    """

    per_photo: int | None = None
    max_overlap: float = 0.5
    min_probability: float = 0.0
    right: Sequence[Ranked] = ()
    wrong: Sequence[Ranked] = ()
    left_out: frozenset[int] = frozenset()


def deduplicated(hits: Iterable[Ranked], scope: Scope, selection: Selection) -> Iterator[Ranked]:
    """A box that overlaps a better hit, or a wrong one, goes after all others, and so past any cut by probability."""
    taken: dict[int, list[int]] = defaultdict(list)
    duplicates: list[Ranked] = []
    rejected: dict[int, list[int]] = defaultdict(list)
    for hit in selection.wrong:
        rejected[hit.photo].append(hit.id)
    cap, right = selection.per_photo or np.inf, {hit.id for hit in selection.right}
    for hit in hits:
        better = taken[hit.photo]
        if len(better) >= cap and hit.id not in right:
            continue
        rivals = better + rejected.get(hit.photo, []) if selection.max_overlap < 1 and hit.id not in right else []
        if rivals and _overlap(scope, hit, rivals) > selection.max_overlap:
            duplicates += [] if selection.min_probability else [hit]
        else:
            better.append(hit.id)
            yield hit
    for hit in () if selection.min_probability else chain(duplicates, selection.wrong):
        if len(taken[hit.photo]) < cap:
            taken[hit.photo].append(hit.id)
            yield hit


def _overlap(scope: Scope, hit: Ranked, others: list[int]) -> float:
    boxes = scope.gallery.boxes(hit.photo)
    if boxes is None:
        return 0.0
    return float(overlaps(boxes[hit.id - hit.photo], boxes[np.subtract(others, hit.photo)]).max())
