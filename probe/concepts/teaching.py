"""From a term and some marks to the term that has learned them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np

from probe.concepts.carried import Carried
from probe.concepts.learner import Correction, Examples, Prior, fit, freedom_of
from probe.concepts.marks import PhotoMarks, joined
from probe.retrieval.calibration import Calibration
from probe.retrieval.pipeline import best_hits
from probe.retrieval.scope import Scope
from probe.retrieval.stages import Term
from store.records import Floats, Ids, Regions

# These bound the time of one lesson. Of more photos, an even sample is taken, and weighs as much as all would.
_MOST_MARKED_PHOTOS, _MOST_FINISHED_PHOTOS = 2000, 150
_IMPLIED_AT_FIRST, _IMPLIED_LATER, _ROUGH_STEPS = 200, 500, 15
_WRONG_KEPT = 500
_LOOKS_MEASURED = 128
_MARKS_PER_FINISHED_PHOTO = 3
_SETTLING_WRONG, _SETTLING_RIGHT, _USUAL_HITS = 40, 2, 32
_OTHERS_OF_ITS_KIND = np.array([-0.5, -2.5])  # Added to the slope and the bias: a sure dog is then just not Rex.


class Described(NamedTuple):
    """Some regions, in order of id, as `Examples` has them."""

    ids: Ids
    looks: Floats
    logits: Floats


class Known(NamedTuple):
    """The ids of judged regions, in order. `best_photos` are those of the right ones, the likeliest first."""

    right: Ids
    wrong: Ids
    best_photos: Ids
    holding: Ids


class Teachable(Protocol):
    """A term in its gallery, as the learner sees it."""

    @property
    def term(self) -> Term: ...

    @property
    def scope(self) -> Scope: ...

    @property
    def can_fade(self) -> bool:
        """Whether the corrected term follows `Correction.familiar`."""

    def describe(self, photos: Sequence[int], only: Ids | None = None) -> Described:
        """Their regions, or `only` those with the given ids. Photos that have been removed are left out."""

    def looks(self, regions: Sequence[Regions]) -> Floats:
        """Of regions that are not stored."""

    def spread(self, looks: Floats) -> Floats:
        """Of the `Prior`, at the scale of these looks."""

    def corrected(self, correction: Correction, known: Known | None) -> Term:
        """Whatever is `known` keeps its verdict."""


@dataclass(frozen=True, eq=False)
class Lesson:
    """`used` has the ids of the stored regions that taught it most, and their logits, verdicts and weights.

    `marked` has the corrected logit of each judged one.
    """

    term: Term
    teachable: Teachable
    correction: Correction
    used: tuple[Ids, Floats, Floats, Floats]
    marked: dict[int, float]

    def logits(self, photos: Sequence[int]) -> tuple[Ids, Floats]:
        """Of those photos' regions, as if none had been judged."""
        ids, looks, logits = self.teachable.describe(photos)
        return ids, self.correction(looks, logits)


def learn(
    teachable: Teachable,
    marks: Sequence[PhotoMarks],
    carried: Sequence[Carried] = (),
    remember: bool = False,
    broader: bool = False,
) -> Lesson:
    """With `remember`, the term keeps the verdicts on the marked regions.

    With `broader`, the term names only the concept's kind, as "dog" does for Rex.
    """
    ids, stored, explicit = _stored_examples(teachable, marks)
    brought = [_carried_examples(teachable, carried)] if carried else []
    count = sum(len(each.right) + len(each.wrong) + _MARKS_PER_FINISHED_PHOTO * each.done for each in marks)
    freedom = 1 if broader else freedom_of(count + sum(len(each.right) for each in brought))
    narrowing = _narrowing(np.concatenate([each.right for each in (stored, *brought)]), broader)
    centre = narrowing * _usual_look(teachable) if narrowing else 0
    start = Calibration(*np.add((1, 0), narrowing * broader * _OTHERS_OF_ITS_KIND).tolist())

    def fitted(chosen: np.ndarray, **settings: int) -> Correction:
        examples = Examples.join([stored.only(chosen), *brought])
        spread = teachable.spread(examples.looks[:: 1 + len(examples.looks) // _LOOKS_MEASURED])
        correction = fit(examples, Prior(spread, freedom, centre, start), **settings)
        return correction.near(examples.looks[examples.right > 0]) if teachable.can_fade else correction

    # Most of a finished photo is plainly wrong. A rough fit finds the parts that look right, and those are taken.
    chosen = explicit | _highest(stored.logits, ~explicit, _IMPLIED_AT_FIRST)
    if not chosen.all():
        chosen |= _highest(fitted(chosen, steps=_ROUGH_STEPS)(stored.looks, stored.logits), ~chosen, _IMPLIED_LATER)
    logits = (correction := fitted(chosen))(stored.looks, stored.logits)
    known = _known(marks, ids[stored.right > 0], logits[stored.right > 0]) if remember else None
    kept = (stored.right > 0) | _highest(logits, chosen & (stored.right == 0), _WRONG_KEPT)
    used = ids[kept], stored.logits[kept], stored.right[kept], stored.weights[kept]
    marked = dict(zip(ids[explicit].tolist(), logits[explicit].tolist(), strict=True))
    return Lesson(teachable.corrected(correction, known), teachable, correction, used, marked)


def _narrowing(right: Floats, broader: bool) -> float:
    """How far, from 0 to 1, the marks are about what sets their things apart from the query's usual hit.

    A few wrong marks are exceptions, and do not speak against all the hits. Nor do some of Rex speak for all dogs.
    """
    few_wrong = max(1 - float((right == 0).sum()) / _SETTLING_WRONG, 0) * bool(len(right))
    return few_wrong if broader else few_wrong / (1 + float(right.sum()) / _SETTLING_RIGHT)


def _usual_look(teachable: Teachable) -> Floats:
    hits = best_hits(teachable.term.stages(teachable.scope), teachable.scope, _USUAL_HITS)
    assert hits.photos is not None
    looks = teachable.describe(hits.photos.tolist(), np.sort(hits.ids)).looks
    usual: Floats = looks.sum(axis=0) / max(len(looks), 1)
    return usual


def _highest(logits: Floats, among: np.ndarray, count: int) -> np.ndarray:
    rows, chosen = np.flatnonzero(among), np.zeros(len(among), bool)
    chosen[rows[np.argsort(-logits[rows], kind="stable")[:count]]] = True
    return chosen


def _stored_examples(teachable: Teachable, marks: Sequence[PhotoMarks]) -> tuple[Ids, Examples, np.ndarray]:
    """With their ids, and which of them were judged, and not only implied."""
    groups: dict[tuple[bool, bool], list[PhotoMarks]] = {}
    for each in marks:
        if len(each.right) or len(each.wrong) or len(each.implied):
            groups.setdefault((each.done, bool(len(each.right))), []).append(each)
    sample: list[tuple[int, float, PhotoMarks]] = []
    for (done, _), group in groups.items():
        count = min(len(group), _MOST_FINISHED_PHOTOS if done else _MOST_MARKED_PHOTOS)
        places = np.arange(count) * len(group) // count
        sample += [(group[at].photo, len(group) / count, group[at]) for at in places.tolist()]
    sample.sort(key=lambda each: each[0])
    photos, taken = [photo for photo, _, _ in sample], [each for _, _, each in sample]
    ids, looks, logits = teachable.describe(photos, joined(taken, "right", "wrong", "implied"))
    weights = np.array([weight for _, weight, _ in sample], np.float32)[np.searchsorted(photos, ids, side="right") - 1]
    right = np.isin(ids, joined(taken, "right")).astype(np.float32)
    return ids, Examples(looks, logits, right, weights), np.isin(ids, joined(taken, "right", "wrong"))


def _carried_examples(teachable: Teachable, carried: Sequence[Carried]) -> Examples:
    regions, *columns = zip(*carried, strict=True)
    return Examples(teachable.looks(regions), *map(np.concatenate, columns))


def _known(marks: Sequence[PhotoMarks], right: Ids, logits: Floats) -> Known:
    photos = np.array(sorted(each.photo for each in marks), np.int64)
    owners = photos[np.searchsorted(photos, right[np.argsort(-logits, kind="stable")], side="right") - 1]
    return Known(joined(marks, "right"), joined(marks, "wrong", "implied"), owners, joined(marks, "holding"))
