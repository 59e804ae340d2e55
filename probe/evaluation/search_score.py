"""One number by which `train` chooses between two probes. What people wrote or drew decides what is right."""

import heapq
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from random import Random

import numpy as np

from probe.data.splits import position
from probe.evaluation.box_precision import found_boxes, true_boxes
from probe.evaluation.instances import Instances
from probe.query_encoder import QueryEncoder
from probe.retrieval.galleries import MemoryGallery
from probe.text.mentions import Mention
from probe.text.naming import Names
from probe.text.words import content_words
from store import Collection, Regions, StoredPhoto
from store.boxes import SAME_OBJECT, overlaps
from store.records import Box

_PHOTOS = 500
_QUERIES = 1500
_DEPTH = 50

Photos = list[tuple[StoredPhoto, Regions]]


@dataclass(frozen=True)
class Case:
    """`boxes` has each photo that shows the thing, with its boxes, or with none where it could be anywhere."""

    mention: Mention
    photo: int
    boxes: Mapping[int, Sequence[Box]]


def validation_photos(collection: Collection, wanted: Callable[[StoredPhoto], bool]) -> Photos:
    captioned = (
        photo
        for photo in collection.photos()
        if photo.labels and not photo.frame and wanted(photo) and collection.captions(photo)
    )
    chosen = heapq.nsmallest(_PHOTOS, captioned, key=lambda photo: position(photo.identity, -1))
    return [(photo, collection.regions(photo)) for photo in sorted(chosen, key=lambda photo: photo.id)]


def cases_from_captions(collection: Collection, photos: Photos) -> list[Case]:
    """A photo shows a thing if a caption of it says so, whatever the detector found.

    Only where a label agrees with the caption does it say where the thing is.
    """
    names = Names({label.casefold() for photo, _ in photos for label in photo.labels})
    labelled, cases = 2 * sum(any(photo.labels) for photo, _ in photos) >= len(photos), []
    boxes: dict[str, dict[int, list[Box]]] = defaultdict(dict)
    for photo, regions in photos:
        labels = [label.casefold() for label in photo.labels]
        for caption in collection.captions(photo):
            found = names.find(caption) if labelled else ((at, at.word.casefold()) for at in content_words(caption))
            for mention, name in found:
                boxes[name][photo.id] = [
                    box for box, label in zip(regions.boxes.tolist(), labels, strict=True) if label == name
                ]
                cases.append(Case(mention, photo.id, boxes[name]))
    return _thinned(cases)


def cases_from_boxes(collection: Collection, photos: Photos, instances: Instances) -> list[Case]:
    truth = true_boxes(instances.among(photo for photo, _ in photos))
    names = Names(truth)
    mentions = ((p.id, *found) for p, _ in photos for text in collection.captions(p) for found in names.find(text))
    return _thinned([Case(mention, photo, truth[name]) for photo, mention, name in mentions if photo in truth[name]])


def search_score(encoder: QueryEncoder, photos: Photos, cases: Sequence[Case]) -> float:
    """From 0 to 1: the mean of the reciprocal rank of the first right hit in the caption's own photo, and of the
    share of right photos among the first ten hits, as far as there are any."""
    gallery, figures = MemoryGallery(encoder.probe, photos), []
    for case, term in zip(cases, encoder.terms([case.mention for case in cases]), strict=True):
        right = [photo if _is_right(case, photo, box) else None for photo, box in found_boxes(term, gallery, _DEPTH)]
        figures.append(1 / (right.index(case.photo) + 1) if case.photo in right else 0)
        figures.append(len(set(right[:10]) - {None}) / min(len(case.boxes), 10))
    return float(np.mean(figures))


def _is_right(case: Case, photo: int, box: Box) -> bool:
    boxes = case.boxes.get(photo)
    return boxes is not None and (not boxes or overlaps(box, boxes).max() >= SAME_OBJECT)


def _thinned(cases: list[Case]) -> list[Case]:
    return Random(0).sample(cases, min(len(cases), _QUERIES))
