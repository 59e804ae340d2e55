"""Search measured against boxes that people drew: P@10 for the right kind of object, own@k for the use of context."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from itertools import islice

import numpy as np

from probe.evaluation.instances import Instances
from probe.retrieval.pipeline import ranking
from probe.retrieval.scope import Gallery, Scope
from probe.retrieval.stages import Term
from probe.text.mentions import Mention
from probe.text.naming import Names
from store import Collection, StoredPhoto
from store.boxes import overlaps
from store.errors import InvalidInputError
from store.records import Box

DEPTH = 10
MIN_PHOTOS = 10
_SAME_OBJECT = 0.5

TrueBoxes = dict[str, dict[int, list[Box]]]
"""For each class, each photo id's boxes."""

Found = Sequence[tuple[int, Box]]
"""A query's hits, best first, as photo id and box."""


@dataclass(frozen=True)
class BoxQuery:
    mention: Mention
    category: str
    photo_id: int


@dataclass(frozen=True)
class BoxScores:
    """`figures` are the six of the suites, which search `suite_photos` photos."""

    precision_at_10: float
    own_at_1: float
    own_at_5: float
    queries: int
    classes: int
    photos: int
    by_class: dict[str, float]
    figures: dict[str, float | None] = field(default_factory=dict)
    suite_photos: int = 0
    notes: list[str] = field(default_factory=list)


def true_boxes(instances: Instances) -> TrueBoxes:
    """Crowd boxes are no objects."""
    boxes: TrueBoxes = defaultdict(dict)
    for entry in instances.photos:
        for each in entry.annotations:
            if not each.crowd:
                boxes[instances.classes[each.category]].setdefault(entry.photo.id, []).append(each.box)
    return dict(boxes)


def boxed_photos(truth: TrueBoxes) -> set[int]:
    return {photo_id for by_photo in truth.values() for photo_id in by_photo}


def box_queries(collection: Collection, photos: Iterable[StoredPhoto], truth: TrueBoxes) -> list[BoxQuery]:
    """One for each caption and class that it names, if its photo has that class and enough other photos do."""
    names = Names(truth)
    queries = {
        (photo.id, caption, category): BoxQuery(mention, category, photo.id)
        for photo in photos
        for caption in collection.captions(photo)
        for mention, category in reversed(list(names.find(caption)))  # The first mention is the one that stays.
        if photo.id in truth[category] and len(truth[category]) >= MIN_PHOTOS
    }
    if not queries:
        raise InvalidInputError(
            f"No held-out caption names a class that has boxes in its photo and in {MIN_PHOTOS} held-out photos "
            f"in all. {len(boxed_photos(truth))} held-out photo(s) have boxes in that file."
        )
    return list(queries.values())


def found_boxes(term: Term, gallery: Gallery, k: int) -> Found:
    """What a search with the default options shows."""
    scope = Scope(gallery)
    hits = ((hit, gallery.boxes(hit.photo)) for hit in islice(ranking(term.stages(scope), scope), k))
    return [(hit.photo, tuple(boxes[hit.id - hit.photo].tolist())) for hit, boxes in hits if boxes is not None]


def score_boxes(queries: Sequence[BoxQuery], found: Sequence[Found], truth: TrueBoxes) -> BoxScores:
    """P@10 is averaged by class and own@k by query. Each true box counts once."""
    precisions: dict[str, list[float]] = defaultdict(list)
    own = np.zeros((len(queries), DEPTH), dtype=bool)
    for row, (query, hits) in enumerate(zip(queries, found, strict=True)):
        claimed: set[tuple[int, int]] = set()
        for place, (photo_id, box) in enumerate(hits[:DEPTH]):
            fits = overlaps(box, truth[query.category].get(photo_id, []))[0]
            free = [n for n in np.argsort(-fits).tolist() if fits[n] >= _SAME_OBJECT and (photo_id, n) not in claimed]
            if free:
                claimed.add((photo_id, free[0]))
                own[row, place] = photo_id == query.photo_id
        precisions[query.category].append(len(claimed) / DEPTH)
    by_class = {name: float(np.mean(values)) for name, values in sorted(precisions.items())}
    return BoxScores(
        precision_at_10=float(np.mean(list(by_class.values()))),
        own_at_1=float(own[:, 0].mean()),
        own_at_5=float(own[:, :5].any(axis=1).mean()),
        queries=len(queries),
        classes=len(by_class),
        photos=len(boxed_photos(truth)),
        by_class=by_class,
    )
