"""People's boxes and a search's hits, in the form in which the measures of precision compare them."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import islice

from probe.evaluation.instances import Instances
from probe.retrieval.pipeline import ranking
from probe.retrieval.scope import Gallery, Scope
from probe.retrieval.stages import Term
from store.records import Box

TrueBoxes = dict[str, dict[int, list[Box]]]
"""For each class, each photo id's boxes."""

Found = Sequence[tuple[int, Box]]
"""A query's hits, best first, as photo id and box."""


def true_boxes(instances: Instances) -> TrueBoxes:
    """Crowd boxes are no objects."""
    boxes: TrueBoxes = defaultdict(dict)
    for entry in instances.photos:
        for each in entry.annotations:
            if not each.crowd:
                boxes[instances.classes[each.category]].setdefault(entry.photo.id, []).append(each.box)
    return dict(boxes)


def found_boxes(term: Term, gallery: Gallery, k: int) -> Found:
    """What a search with the default options shows."""
    scope = Scope(gallery)
    hits = ((hit, gallery.boxes(hit.photo)) for hit in islice(ranking(term.stages(scope), scope), k))
    return [(hit.photo, tuple(boxes[hit.id - hit.photo].tolist())) for hit, boxes in hits if boxes is not None]
