"""The boxes of some photos, arranged so that each subject can be compared with every thing of its own photo."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from probe.recipes.context.visual.products import Factors
from probe.retrieval.calibration import sigmoid
from store.boxes import SAME_OBJECT
from store.index import PhotoBlock
from store.index.codes.table import consecutive
from store.records import Floats, Ids

ABSENT = np.float32(-12)
"""The logit of an instance that only fills a row."""
# A photo's instances are its boxes above this logit, but no fewer and no more than the two counts.
_PLAUSIBLE, _LEAST_INSTANCES, _MOST_INSTANCES = -2.5, 8, 96
_FAINT = -4.0  # For a denied thing, since a faint sign of it is already reason to doubt.


@dataclass(frozen=True, eq=False)
class Boxes:
    """Arrays of one shape, in units that are the same across and down. Two sets of boxes broadcast."""

    x1: Floats
    y1: Floats
    x2: Floats
    y2: Floats

    def __getitem__(self, index: Any) -> "Boxes":
        return Boxes(*(side[index] for side in (self.x1, self.y1, self.x2, self.y2)))

    @cached_property
    def width(self) -> Floats:
        return np.maximum(self.x2 - self.x1, 1e-4)

    @cached_property
    def height(self) -> Floats:
        return np.maximum(self.y2 - self.y1, 1e-4)

    @cached_property
    def area(self) -> Floats:
        return self.width * self.height

    @cached_property
    def x(self) -> Floats:
        return (self.x1 + self.x2) / 2

    @cached_property
    def y(self) -> Floats:
        return (self.y1 + self.y2) / 2


@dataclass(frozen=True, eq=False)
class Pairs:
    """How the boxes of `own` lie to those of `other`."""

    own: Boxes
    other: Boxes

    @cached_property
    def _common(self) -> tuple[Floats, Floats]:
        """The width and height that they share, which are negative across a gap."""
        own, other = self.own, self.other
        across = np.minimum(own.x2, other.x2) - np.maximum(own.x1, other.x1)
        return across, np.minimum(own.y2, other.y2) - np.maximum(own.y1, other.y1)

    @cached_property
    def shared(self) -> Floats:
        return np.maximum(self._common[0], 0) * np.maximum(self._common[1], 0)

    @cached_property
    def gap(self) -> Floats:
        gap: Floats = np.hypot(np.minimum(self._common[0], 0), np.minimum(self._common[1], 0))
        return gap

    @cached_property
    def own_covered(self) -> Floats:
        return self.shared / self.own.area

    @cached_property
    def other_covered(self) -> Floats:
        return self.shared / self.other.area

    @cached_property
    def nested(self) -> Floats:
        """The share of the smaller box that lies in the larger."""
        return np.maximum(self.own_covered, self.other_covered)

    @cached_property
    def iou(self) -> Floats:
        return np.divide(self.shared, self.own.area + self.other.area - self.shared)


@dataclass(eq=False)
class Instances:
    """A thing's distinct boxes in each subject's photo, likeliest first. All arrays are (subjects, instances).

    `logits` are those of its kind, and `described` is the chance that the rest of what is said of it fits.
    `relations.taken_by_peer` keeps its result in `taken`.
    """

    rows: Ids
    logits: Floats
    described: Floats
    pairs: Pairs
    taken: Floats | None = None

    @cached_property
    def chances(self) -> Floats:
        return sigmoid(self.logits)

    @property
    def exist(self) -> np.ndarray:
        return self.logits > ABSENT


@dataclass(frozen=True, eq=False)
class Layout:
    """`rows` are the block's regions that are judged as subjects. `boxes` and `logits` cover all its regions.

    `logits` are those of the subject's kind, and `described` the chance that the rest of what is said of it fits.
    `frames` gives the width and height of some photos, in their boxes' units. `region_fits` gives the embedder's
    cosines of some vectors to every region.
    """

    block: PhotoBlock
    boxes: Boxes
    logits: Floats
    described: Floats
    rows: Ids
    frames: Callable[[Ids], Floats]
    region_fits: Callable[[Factors], Floats]

    def of(self, rows: Ids) -> "Layout":
        """With other subjects."""
        return replace(self, rows=rows)

    @cached_property
    def subjects(self) -> Boxes:
        return self.boxes[self.rows]

    @cached_property
    def owners(self) -> Ids:
        """The place of each subject's photo in the block."""
        return np.searchsorted(self.block.starts, self.rows, side="right") - 1

    @cached_property
    def peers(self) -> Instances:
        """The things of the subject's own kind, among them the subject."""
        return self.instances(self.logits, self.described)

    def instances(self, logits: Floats, described: Floats, faint_too: bool = False) -> Instances:
        """Of the thing that has these values for the block's regions."""
        photos, owners = np.unique(self.owners, return_inverse=True)
        starts, counts = self.block.starts[photos, None], self.block.counts[photos, None]
        places = np.arange(counts.max(initial=1))
        padded = np.where(places < counts, logits[starts + np.minimum(places, counts - 1)], -np.inf)
        plausible = np.count_nonzero(padded > (_FAINT if faint_too else _PLAUSIBLE), axis=1)
        wanted = plausible.clip(_LEAST_INSTANCES, _MOST_INSTANCES).clip(max=counts[:, 0])
        ranked = (starts + np.argsort(-padded, axis=1, kind="stable"))[places < wanted[:, None]]
        # Each box against the likelier ones of its photo, in one list, since a crowd would widen every photo's table.
        photo, firsts = np.arange(len(photos)).repeat(wanted), (np.cumsum(wanted) - wanted).repeat(wanted)
        likelier = np.arange(len(ranked)) - firsts
        boxes, each = self.boxes[ranked], np.arange(len(ranked)).repeat(likelier)
        distinct = np.ones(len(ranked), bool)
        distinct[each[Pairs(boxes[each], boxes[consecutive(firsts, likelier)]).iou > SAME_OBJECT]] = False
        kept = np.bincount(photo[distinct], minlength=len(photos))
        filled = np.arange(kept.max(initial=1)) < kept[:, None]
        rows = starts.repeat(filled.shape[1], axis=1)
        rows[filled] = ranked[distinct]
        found = np.where(filled, logits[rows], ABSENT)
        pairs = Pairs(self.subjects[:, None], self.boxes[rows][owners])
        return Instances(rows[owners], found[owners], described[rows][owners], pairs)
