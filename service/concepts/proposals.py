"""The boxes that a review proposes: those that nobody has judged, with one class for each object."""

from collections.abc import Mapping, Sequence
from itertools import pairwise

import numpy as np

from probe.retrieval.codes import proposed
from probe.retrieval.galleries import top
from probe.retrieval.pipeline import best_hits
from probe.retrieval.scope import Scope
from probe.retrieval.stages import Candidates, Stages
from service.datasets.matches import ROW, Rows
from store.boxes import SAME_OBJECT, overlaps, paired_overlaps
from store.concepts import JudgedPhoto
from store.index import Hits
from store.index.codes.table import consecutive
from store.records import Floats, Ids

LEAST = 0.01
"""A region that is less likely is not proposed, unless it is among the best."""
_FIRST_DEPTH, _BEST, _NEVER = 4096, 100, 1e-6
_PHOTOS_PER_STEP = 256


def claims(stages: Stages, number: int, right: int, scope: Scope, photos: Ids | None) -> Rows:
    """Every region of those photos, or of all, that may be the class of that number, which has `right` examples."""
    assert stages.calibrate
    if stages.rescore:
        hits = stages.rescore(scope, None if photos is None else Candidates(proposed(photos)), 0)
    else:
        hits = _best_in_index(stages, scope)
    assert hits.photos is not None
    best = stages.calibrate(top(hits, right + _BEST).scores).min(initial=1)  # A poor query still needs first marks.
    least = min(LEAST, max(float(best), _NEVER))
    return as_rows(hits.ids, hits.photos, number, hits.scores, stages.calibrate(hits.scores), least)


def _best_in_index(stages: Stages, scope: Scope) -> Hits:
    assert stages.calibrate
    depth = _FIRST_DEPTH
    while len(hits := best_hits(stages, scope, depth)) == depth and stages.calibrate(hits.scores[-1:])[0] >= LEAST:
        depth *= 16
    return hits


def as_rows(ids: Ids, photos: Ids, number: int, scores: Floats, chances: Floats, least: float) -> Rows:
    kept = chances >= least
    rows = np.zeros(np.count_nonzero(kept), ROW)
    for column, values in (("patch", ids), ("photo", photos), ("score", scores), ("probability", chances)):
        rows[column] = values[kept]
    rows["query"] = number
    return rows


def unjudged(rows: Rows, scope: Scope, judged: Mapping[int, JudgedPhoto], names: Sequence[str]) -> Rows:
    """Of claims that come likeliest first, those that repeat neither a judged box nor a likelier claim.

    They keep their order, and get their boxes. `judged` is by photo id.
    """
    order, kept = np.argsort(rows["photo"], kind="stable"), np.zeros(len(rows), bool)
    photos, patches, classes = (rows[column][order] for column in ("photo", "patch", "query"))
    edges = np.append(np.flatnonzero(np.diff(photos, prepend=-1)), len(rows))
    boxes = np.zeros((len(rows), 4), np.float32)
    for first in range(0, len(edges) - 1, _PHOTOS_PER_STEP):
        scope.pause()
        some = edges[first : first + _PHOTOS_PER_STEP + 1]
        for photo, (start, stop) in zip(photos[some[:-1]].tolist(), pairwise(some.tolist()), strict=True):
            if (stored := scope.gallery.boxes(photo)) is not None:
                boxes[start:stop] = own = stored[patches[start:stop] - photo]
                kept[start:stop] = _free(own, classes[start:stop], judged[photo], names) if photo in judged else True
        free = some[0] + np.flatnonzero(kept[some[0] : some[-1]])
        kept[free] = _distinct(boxes[free], photos[free])
    places = np.flatnonzero(kept)[np.argsort(order[kept])]
    found = rows[order[places]]
    found["box"] = boxes[places]
    return found


def _free(boxes: Floats, classes: Ids, judged: JudgedPhoto, names: Sequence[str]) -> np.ndarray:
    """Which of one photo's claims nobody has settled."""
    free = np.array([name not in judged.done for name in names])[classes]
    near = overlaps(boxes, [each.box for each in judged.verdicts]) > SAME_OBJECT
    settled = np.array([-1 if each.right else names.index(each.concept) for each in judged.verdicts])
    return np.asarray(free & ~(near & ((settled < 0) | (settled == classes[:, None]))).any(axis=1))


def _distinct(boxes: Floats, photos: Ids) -> np.ndarray:
    """Non-maximum suppression in all photos at once. Each photo's boxes lie together, the likeliest first."""
    firsts = np.searchsorted(photos, photos)
    counts = np.arange(len(photos)) - firsts
    earlier, later = consecutive(firsts, counts), np.arange(len(photos)).repeat(counts)
    same = paired_overlaps(boxes[earlier], boxes[later]) > SAME_OBJECT
    earlier, later, kept = earlier[same], later[same], np.ones(len(photos), bool)
    # A box that is itself suppressed suppresses none, so this is repeated until nothing changes.
    while ((again := np.bincount(later, kept[earlier], len(photos)) == 0) != kept).any():
        kept = again
    return kept
