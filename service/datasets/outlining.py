"""Outlining a find's matches, photo by photo."""

import math
from collections.abc import Callable, Sequence
from functools import partial

import numpy as np

from indexer.segmenting import Segmenter, load_segmenter
from indexer.segmenting.tracing import trace
from indexer.segmenting.windows import plan_windows
from indexer.sources.originals import Original, original_of
from service.datasets.matches import Rows, by_photo, clipped, patches_of
from service.datasets.outlines import Outlines
from service.datasets.schemas import FindResult
from service.engine import Engine
from store.errors import NotFoundError
from store.progress import Progress
from store.records import Box, Floats
from store.wording import counted


def outline_matches(engine: Engine, result: FindResult, rows: Rows, progress: Progress) -> Outlines:
    """Adds its notes to the result. A photo that cannot be read has no outlines."""
    photos, polygons, unread, empty = list(by_photo(rows)), dict[int, list[Floats]](), list[str](), 0
    collection, segmenter = engine.collection, None
    for done, (_, own) in enumerate(photos):
        pause = partial(progress, "Outlining", done, len(photos))
        pause()
        segmenter = segmenter or load_segmenter(engine.device)
        if not (patches := list(filter(None, patches_of(collection, own)))):
            continue
        try:
            found = _outline(segmenter, original_of(collection, patches[0].photo), [p.box for p in patches], pause)
        except NotFoundError as error:
            unread.append(str(error))
            continue
        for patch, ((x1, y1, x2, y2), parts) in zip(patches, found, strict=True):
            empty += not parts
            parts = parts or [np.array([(x1, y1), (x2, y1), (x2, y2), (x1, y2)])]
            polygons[patch.id] = [part.astype(np.float32) for part in parts]
    progress("Outlining", len(photos), len(photos))
    if unread:
        result.notes.append(f"{counted(len(unread), 'photo')} could not be outlined. {unread[0]}")
    if empty:
        result.notes.append(f"No shape was seen in {counted(empty, 'box', 'boxes')}, so the box is the outline.")
    return Outlines.of(polygons)


def _outline(
    segmenter: Segmenter, original: Original, boxes: Sequence[Box], pause: Callable[[], None]
) -> list[tuple[Box, list[Floats]]]:
    """Each box as it is clipped to the photo, with its polygons."""
    photo = original.photo
    sized = photo if photo.width and photo.height else original.picture(enough=1)
    size = sized.width, sized.height
    boxes = [clipped(box, *size) for box in boxes]
    windows = plan_windows(boxes, size, segmenter.side)
    narrowest = min(min(x2 - x1, y2 - y1) for x1, y1, x2, y2 in windows)
    picture = original.picture(math.ceil(segmenter.side * min(size) / narrowest), kept_pixels=None)
    polygons: dict[int, list[Floats]] = {}
    for window, held in windows.items():
        corner, opposite = np.reshape(window, (2, 2))
        shares = (np.array([boxes[row] for row in held]) - np.tile(corner, 2)) / np.tile(opposite - corner, 2)
        masks = segmenter.masks(picture.crop(window, 2 * segmenter.side), shares, pause)
        polygons |= {row: trace(mask, window, boxes[row]) for row, mask in zip(held, masks, strict=True)}
    return [(box, polygons[row]) for row, box in enumerate(boxes)]
