"""From a term and some marks to the term that has learned them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np

from probe.concepts.learner import Correction, Examples, fit
from probe.concepts.marks import PhotoMarks, joined
from probe.retrieval.stages import Term
from store.records import Floats, Ids

_MOST_IMPLIED = 300


class Described(NamedTuple):
    """Every region of some photos, in order of id, as `Examples` has them."""

    ids: Ids
    looks: Floats
    facts: Floats


class Known(NamedTuple):
    """The ids of judged regions, in order. `best_photos` are those of the right ones, the likeliest first."""

    right: Ids
    wrong: Ids
    best_photos: Ids


class Teachable(Protocol):
    """A term in its gallery, as the learner sees it."""

    def describe(self, photos: Sequence[int]) -> Described:
        """Photos that have been removed are left out."""

    def corrected(self, correction: Correction, known: Known | None) -> Term:
        """Whatever is `known` keeps its verdict."""


@dataclass(frozen=True, eq=False)
class Lesson:
    """`marked` has the logit of each patch that was judged."""

    term: Term
    teachable: Teachable
    correction: Correction
    marked: dict[int, float]

    def logits(self, photos: Sequence[int]) -> tuple[Ids, Floats]:
        """Of those photos' regions, as if none had been judged."""
        ids, looks, facts = self.teachable.describe(photos)
        return ids, self.correction(looks, facts)


def learn(teachable: Teachable, marks: Sequence[PhotoMarks], remember: bool = False) -> Lesson:
    """With `remember`, the term keeps the verdicts on the marked regions."""
    ids, looks, facts = teachable.describe([each.photo for each in marks])
    right, wrong, implied = (np.isin(ids, joined(marks, side)) for side in ("right", "wrong", "implied"))
    chosen = right | wrong
    chosen[np.flatnonzero(implied)[np.argsort(-facts[implied, 0])[:_MOST_IMPLIED]]] = True
    correction = Correction(np.zeros(looks.shape[1], np.float32), np.eye(1, facts.shape[1], dtype=np.float32)[0], 0)
    if chosen.any():
        correction = fit(
            Examples(looks[chosen], facts[chosen], right[chosen].astype("f4"), np.ones(chosen.sum(), "f4"))
        )
    photos = np.sort([each.photo for each in marks]).astype(np.int64)
    best = ids[right][np.argsort(-correction(looks[right], facts[right]), kind="stable")]
    owners = photos[np.searchsorted(photos, best, side="right") - 1]
    known = Known(joined(marks, "right"), joined(marks, "wrong", "implied"), owners)
    marked = dict(zip(ids[right | wrong].tolist(), correction(looks, facts)[right | wrong].tolist(), strict=True))
    return Lesson(teachable.corrected(correction, known if remember else None), teachable, correction, marked)
