"""The regions that the clauses' weights learn from, each with what the clause sees of it and with people's verdict."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from random import Random

import numpy as np

from probe.clauses.joining import Join, JoinedTerm
from probe.clauses.layout import Instances, Layout
from probe.clauses.planning import Planner
from probe.evaluation.box_precision import TrueBoxes
from probe.query_encoder import QueryEncoder
from probe.recipes.context.visual.photos import Photos
from probe.retrieval.galleries import MemoryGallery
from probe.retrieval.scope import Scope
from store.boxes import SAME_OBJECT, overlaps
from store.records import Floats, Ids
from tools.fitting.meaning import MeaningQuery, Placed
from tools.fitting.verdicts import distinct_rows

RIGHT, CONTRADICTING, LACKING, OTHER_KIND, UNKNOWN = 1, 0, -1, -2, -3
_LEAST_LOGIT = -1.0
_MOST_PHOTOS = 50  # For each verdict of a query.


@dataclass(frozen=True, eq=False)
class Examples:
    """One query's distinct subjects. Each stands for `stands_for` others, where its photo is one of a sample."""

    query: MeaningQuery
    term: JoinedTerm
    photos: Photos
    layout: Layout
    things: Instances | None
    verdicts: Ids
    stands_for: Floats

    @property
    def right(self) -> np.ndarray:
        right: np.ndarray = self.verdicts == RIGHT
        return right


def examples_of(
    queries: Iterable[MeaningQuery], planner: Planner, encoder: QueryEncoder, gallery: MemoryGallery, truth: TrueBoxes
) -> Iterator[Examples]:
    """From the photos of each query's true boxes. A caption that is not read as it was made is passed over."""
    scope, rng = Scope(gallery), Random(0)
    for query in queries:
        term = planner.joined(encoder.reading(query.mention.caption, query.mention.span), 1)
        stands_for: dict[int, float] = {}
        for placed in (query.lacking, query.contradicting, query.fitting):
            some = rng.sample(own := sorted(dict(placed)), min(len(own), _MOST_PHOTOS))
            stands_for |= {photo: len(own) / len(some) for photo in some}
        photos = Photos(gallery.gather(list(stands_for)))
        if len(term.conditions) != (query.suite != "colour") or not len(photos.block):
            continue
        join = Join(term, scope)
        layout = join.layout(photos)
        rows = distinct_rows(photos, layout.logits, np.flatnonzero(layout.logits > _LEAST_LOGIT))
        verdicts = _judged(query, photos, rows, gallery, truth)
        if (known := verdicts != UNKNOWN).any():
            layout = layout.of(rows[known])
            shares = np.array([stands_for[photo] for photo in photos.block.photos[layout.owners].tolist()])
            things = next(iter(join.instances(photos, layout)), None)
            yield Examples(query, term, photos, layout, things, verdicts[known], shares)


def balanced(examples: Sequence[Examples]) -> Floats:
    """Weights by which every class counts the same, and within a query so do the right and the contradicting."""
    return _by_class(examples, [_evened(each.verdicts) for each in examples])


def natural(examples: Sequence[Examples]) -> Floats:
    """Weights of the subjects that are of the class, as often as they occur. Every class has as many right ones."""
    return _by_class(
        examples, [each.stands_for * (each.verdicts != OTHER_KIND) / right_count(each) for each in examples]
    )


def right_count(examples: Examples) -> float:
    return max(float(examples.stands_for @ examples.right), 3)


def _evened(verdicts: Ids) -> Floats:
    evened: Floats = sum((verdicts == side) / max((verdicts == side).sum(), 2) for side in (RIGHT, CONTRADICTING))
    return evened


def _by_class(examples: Sequence[Examples], weights: Sequence[Floats]) -> Floats:
    queries = Counter(each.query.group for each in examples)
    return np.concatenate([own / queries[each.query.group] for each, own in zip(examples, weights, strict=True)])


def _judged(query: MeaningQuery, photos: Photos, rows: Ids, gallery: MemoryGallery, truth: TrueBoxes) -> Ids:
    """`rows` come likeliest first, and only the first on each true box counts."""
    owners = photos.block.photos[photos.owner[rows]]
    boxes = np.array([gallery.boxes(p)[patch - p] for p, patch in zip(owners, photos.block.ids[rows], strict=True)])
    verdicts = np.full(len(rows), OTHER_KIND)
    of_class = [(photo, box) for photo in set(owners.tolist()) for box in truth[query.name].get(photo, ())]
    sides = {UNKNOWN: of_class, LACKING: query.lacking, CONTRADICTING: query.contradicting, RIGHT: query.fitting}
    for verdict, placed in sides.items():
        verdicts[_first_on_each(placed, owners, boxes)] = verdict
    return verdicts


def _first_on_each(placed: Sequence[Placed], owners: Ids, boxes: Floats) -> list[int]:
    found, present = [], set(owners.tolist())
    for photo, box in placed:
        if photo in present:
            own = np.flatnonzero(owners == photo)
            found += own[overlaps(box, boxes[own])[0] >= SAME_OBJECT][:1].tolist()
    return found
