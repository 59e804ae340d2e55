"""The boxes that a review proposes: those that nobody has judged, with one class for each object."""

from collections.abc import Sequence

import numpy as np

from probe.concepts.marks import SAME_OBJECT, joined
from probe.retrieval.pipeline import best_hits
from probe.retrieval.scope import Scope
from service.concepts.teacher import Taught
from service.datasets.matches import ROW, Rows
from store.boxes import overlaps
from store.concepts import JudgedPhoto
from store.records import Floats, Ids

LEAST = 0.01
"""A region that is less likely is not proposed, unless it is among the best."""
_FIRST_DEPTH, _BEST, _NEVER = 4096, 100, 1e-6


def claims(taught: Taught, number: int, scope: Scope) -> Rows:
    """Every region that may be the concept, which is the class of that number."""
    stages, depth = taught.lesson.term.stages(scope), _FIRST_DEPTH
    assert stages.calibrate
    while len(hits := best_hits(stages, scope, depth)) == depth and stages.calibrate(hits.scores[-1:])[0] >= LEAST:
        depth *= 16
    assert hits.photos is not None
    chances = stages.calibrate(hits.scores)
    best = chances[: len(joined(taught.marks, "right")) + _BEST].min(initial=1)  # A poor query still needs first marks.
    return as_rows(hits.ids, hits.photos, number, hits.scores, chances, min(LEAST, max(float(best), _NEVER)))


def as_rows(ids: Ids, photos: Ids | int, number: int, scores: Floats, chances: Floats, least: float) -> Rows:
    rows = np.zeros(len(ids), ROW)
    for column, values in zip(ROW.names or (), (ids, photos, number, scores, chances), strict=False):
        rows[column] = values
    return rows[chances >= least]


def unjudged(rows: Rows, boxes: Floats, judged: JudgedPhoto, names: Sequence[str]) -> Rows:
    """Of one photo's claims, likeliest first, those that repeat neither a judged box nor a likelier claim."""
    own = boxes[rows["patch"] - rows["photo"]]
    free = ~np.isin(rows["query"], [number for number, name in enumerate(names) if name in judged.done])
    if judged.verdicts:
        near = overlaps(own, [each.box for each in judged.verdicts]) > SAME_OBJECT
        classes = np.array([-1 if each.right else names.index(each.concept) for each in judged.verdicts])
        free &= ~(near & ((classes < 0) | (classes == rows["query"][:, None]))).any(axis=1)
    rows, own = rows[free], own[free]
    apart, kept = overlaps(own, own) <= SAME_OBJECT, np.ones(len(rows), bool)
    for row in range(len(rows)):
        if kept[row]:
            kept[row + 1 :] &= apart[row, row + 1 :]
    return rows[kept]
