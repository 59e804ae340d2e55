"""Choosing the region of an uploaded photo that a drawn box means."""

from dataclasses import dataclass

from indexer.pictures import Picture
from service.operations.extraction import LazyExtractor
from store import Regions
from store.boxes import areas, overlaps, shared_areas
from store.errors import InvalidInputError
from store.records import Box

_SAME_OBJECT_IOU = 0.4  # A box with a quarter added on each side still has an IoU of 0.44 with the thing.
_CLOSE_UP_MARGIN = 0.25


@dataclass(frozen=True)
class QueryRegion:
    """Row `row` of `regions`. These may be a close-up's, so `box` gives its place in the whole photo."""

    regions: Regions
    row: int
    box: Box

    @property
    def label(self) -> str:
        return self.regions.labels[self.row]


def query_region(extractor: LazyExtractor, picture: Picture, box: Box | None) -> QueryRegion:
    """The thing inside that box, or without one the most confident region."""
    if box and not (0 <= box[0] < box[2] <= picture.width + 1 and 0 <= box[1] < box[3] <= picture.height + 1):
        raise InvalidInputError(f"The box must be x1,y1,x2,y2 inside the {picture.width} x {picture.height} photo.")
    regions, left, top = extractor.extract(picture), 0, 0
    if box and not (len(regions) and overlaps(box, regions.boxes[best_fit(regions, box)]).item() >= _SAME_OBJECT_IOU):
        close_up, left, top = _close_up(picture, box)  # Small things are missed in the whole photo.
        regions, box = extractor.extract(close_up), _shifted(box, -left, -top)
    if not len(regions):
        raise InvalidInputError("The detector finds nothing there.")
    row = best_fit(regions, box) if box else int(regions.confidences.argmax())
    return QueryRegion(regions, row, _shifted(regions.boxes[row].tolist(), left, top))


def best_fit(regions: Regions, box: Box) -> int:
    """People draw loosely around a thing, and by IoU alone the scene around it would often win.

    So a region is marked down for its share outside the box, and a little for a low confidence.
    """
    boxes, iou = regions.boxes, overlaps(box, regions.boxes)[0]
    if iou.max() > 0.98:  # The box was copied from a region.
        return int(iou.argmax())
    inside = shared_areas(box, boxes)[0] / areas(boxes).clip(min=1e-6)
    return int((iou * inside**2 * regions.confidences.clip(min=1e-3) ** 0.25).argmax())


def _close_up(picture: Picture, box: Box) -> tuple[Picture, int, int]:
    """The box with a margin, and where that begins in the photo."""
    x1, y1, x2, y2 = box
    margin = max(_CLOSE_UP_MARGIN * max(x2 - x1, y2 - y1), 2)
    left, top = int(max(x1 - margin, 0)), int(max(y1 - margin, 0))
    right, bottom = int(min(x2 + margin, picture.width)), int(min(y2 + margin, picture.height))
    return Picture(picture.crop((left, top, right, bottom)), right - left, bottom - top), left, top


def _shifted(box: Box, across: int, down: int) -> Box:
    x1, y1, x2, y2 = box
    return round(x1 + across, 2), round(y1 + down, 2), round(x2 + across, 2), round(y2 + down, 2)
