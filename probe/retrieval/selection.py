"""Which hits are shown: one box for each object, and no more from a photo or video than was asked."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import NamedTuple

import numpy as np

from probe.retrieval.scope import Scope
from store.boxes import overlaps
from store.events import Event
from store.records import Name


class Ranked(NamedTuple):
    id: int
    photo: int
    score: float
    probability: float | None


@dataclass(frozen=True)
class Selection:
    """Which hits are shown. `right` come first and `wrong` last, whatever their scores. No cap drops `right`.

    `left_out` are ids that the stages may not bring, which includes those two. `event_of` is for a gallery with videos,
    where each event is shown once, or with `every_frame` in all its frames. `unwanted` events are not shown.
    """

    per_photo: int | None = None
    max_overlap: float = 0.5
    min_probability: float = 0.0
    right: Sequence[Ranked] = ()
    wrong: Sequence[Ranked] = ()
    left_out: frozenset[int] = frozenset()
    event_of: Callable[[Ranked], Event | None] = lambda hit: None
    every_frame: bool = False
    unwanted: frozenset[Event] = frozenset()


def deduplicated(hits: Iterable[Ranked], scope: Scope, selection: Selection) -> Iterator[Ranked]:
    """A box that overlaps a better hit, or a wrong one, goes after all others, and so past any cut by probability.

    In a video it is dropped, as is every hit of an event that has had a better one, or a wrong one.
    """
    taken: dict[int, list[int]] = defaultdict(list)
    duplicates: list[Ranked] = []
    for hit in selection.wrong:
        taken[hit.photo].append(hit.id)
    closed = {*selection.unwanted, *filter(None, map(selection.event_of, selection.wrong))}
    shown: Counter[int | Name] = Counter()
    cap, right = selection.per_photo or np.inf, {hit.id for hit in selection.right}

    def owner(hit: Ranked, event: Event | None) -> int | Name:
        return event.video if event and not selection.every_frame else hit.photo

    for hit in hits:
        event = selection.event_of(hit)
        if hit.id not in right:
            if shown[owner(hit, event)] >= cap:
                continue
            if event in closed:
                taken[hit.photo].append(hit.id)
                continue
            if selection.max_overlap < 1 and _overlap(scope, hit, taken[hit.photo]) > selection.max_overlap:
                duplicates += [] if selection.min_probability or event else [hit]
                continue
        if event and not selection.every_frame:
            closed.add(event)
        taken[hit.photo].append(hit.id)
        shown[owner(hit, event)] += 1
        yield hit
    for hit in () if selection.min_probability else chain(duplicates, selection.wrong):
        if shown[key := owner(hit, selection.event_of(hit))] < cap:
            shown[key] += 1
            yield hit


def _overlap(scope: Scope, hit: Ranked, others: list[int]) -> float:
    boxes = scope.gallery.boxes(hit.photo) if others else None
    if boxes is None:
        return 0.0
    return float(overlaps(boxes[hit.id - hit.photo], boxes[np.subtract(others, hit.photo)]).max())
