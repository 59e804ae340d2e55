"""People's boxes and a find's hits as arrays, and the verdict on each hit."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from probe.evaluation.average_precision import IGNORED, IOUS, WRONG, match
from probe.evaluation.instances import AnnotatedPhoto
from service.datasets.matches import Rows, groups
from store import Collection
from store.boxes import areas, overlaps
from store.progress import Progress

_PLACED = [("number", "<i8"), ("photo", "<i8"), ("category", "<i8"), ("box", "<f8", 4)]
BOX = np.dtype([*_PLACED, ("crowd", "?"), ("stored", "?"), ("size", "<f8")])
"""`number` is its position in `Truth.annotations`, and `size` its share of the photo's area."""

HIT = np.dtype([*_PLACED, ("patch", "<i8"), ("probability", "<f8"), ("place", "<i4"), ("taken", "<i4", len(IOUS))])
"""`place` counts the better hits of its class in its photo. `taken` has, for each IoU, a box's number or a verdict."""

_PHOTOS_PER_STEP = 64


def grouped(rows: Rows, field: str) -> dict[int, Rows]:
    """By that field, each group in the rows' order. Any other key gives no rows."""
    return defaultdict(lambda: rows[:0], groups(rows, field))


class Truth:
    """The labels of the photos that are scored. `boxes` has no crowds, and `in_photo` has them too."""

    def __init__(self, collection: Collection, photos: Sequence[AnnotatedPhoto], progress: Progress) -> None:
        self.photos = {entry.photo.id: entry for entry in photos}
        self.annotations = [each for entry in photos for each in entry.annotations]
        listed: list[tuple[object, ...]] = []
        for done, entry in enumerate(photos):
            if done % _PHOTOS_PER_STEP == 0:
                progress("Reading the boxes", done, len(photos))
            photo, regions = entry.photo, collection.boxes(entry.photo.id)
            fits = overlaps([each.box for each in entry.annotations], () if regions is None else regions[:, :4])
            for each, fit in zip(entry.annotations, fits.max(axis=1, initial=0), strict=True):
                size = areas(each.box).item() / (photo.width * photo.height or 1)
                listed.append((len(listed), photo.id, each.category, each.box, each.crowd, fit >= IOUS[0], size))
        every = np.array(listed, BOX)
        self.boxes, self.in_photo = every[~every["crowd"]], grouped(every, "photo")
        counts = np.unique(self.boxes[["photo", "category"]], return_counts=True)[1]
        self.most_in_a_photo = int(counts.max(initial=0))

    def judge(self, rows: Rows, categories: np.ndarray, progress: Progress) -> Rows:
        """The rows of the scored photos and classes, as hits in the same order. `categories` has each query's."""
        rows = rows[np.isin(rows["photo"], list(self.photos)) & (categories[rows["query"]] >= 0)]
        hits = np.zeros(len(rows), HIT)
        hits["number"], hits["category"] = np.arange(len(rows)), categories[rows["query"]]
        for field in ("photo", "patch", "probability", "box"):
            hits[field] = rows[field]
        for done, (photo_id, own) in enumerate(grouped(hits, "photo").items()):
            if done % _PHOTOS_PER_STEP == 0:
                progress("Comparing", done, len(self.photos))
            hits[own["number"]] = self._judged(self.photos[photo_id], own)
        return hits

    def _judged(self, entry: AnnotatedPhoto, hits: Rows) -> Rows:
        sides = [entry.photo.width or np.inf, entry.photo.height or np.inf]
        hits["box"] = hits["box"].round(2).clip(0, sides * 2)  # As they are exported.
        drawn = grouped(self.in_photo[entry.photo.id], "category")
        for category in np.unique(hits["category"]).tolist():
            rows = np.flatnonzero(hits["category"] == category)
            taken = np.full((len(rows), len(IOUS)), WRONG)
            if len(own := drawn[category]):
                boxes = own[~own["crowd"]]
                taken = match(hits["box"][rows], boxes["box"], own["box"][own["crowd"]])
                taken[taken >= 0] = boxes["number"][taken[taken >= 0]]
            if not entry.is_judged(category):
                taken[taken == WRONG] = IGNORED
            hits["place"][rows], hits["taken"][rows] = np.arange(len(rows)), taken
        return hits
