"""Joining the regions of several views into those of one photo, with one box for an object that lies in several."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from indexer.extractor.views import Pass
from store import Regions
from store.boxes import SAME_OBJECT, areas, overlaps
from store.records import Box, Embedding, Floats, Ids

_EDGE = 0.01  # A box that comes within this share of a view's inner edge is taken to be cut by it.


def placed(regions: Regions, view: Box, width: int, height: int) -> Pass:
    """From the view's own pixels to the photo's. What was found in the padding is left out."""
    if view == (0, 0, width, height):
        return Pass(view, regions)
    boxes = regions.boxes + np.array(view[:2] * 2, np.float32)
    inside = boxes.clip(0, np.array([width, height] * 2, np.float32))
    return Pass(view, _rows(replace(regions, boxes=inside), np.flatnonzero(areas(inside) > areas(boxes) / 2)))


def joined(passes: Sequence[Pass], width: int, height: int, most: int) -> Regions:
    """The most confident first. The photo's own embedding is that of the first pass."""
    if len(passes) == 1:
        return passes[0].regions
    parts = [_rows(regions, _uncut(regions.boxes, view, width, height)) for view, regions in passes]
    every, owners = _concatenated(parts), np.arange(len(parts)).repeat([len(part) for part in parts])
    left, kept = np.ones(len(every), bool), list[int]()
    for row in np.argsort(-every.confidences, kind="stable").tolist():
        if left[row] and len(kept) < most:
            kept.append(row)
            # Within one view, the detector has already decided which boxes may overlap.
            left &= (owners == owners[row]) | (overlaps(every.boxes[row], every.boxes)[0] <= SAME_OBJECT)
    return _rows(every, np.array(kept, np.int64))


def _uncut(boxes: Floats, view: Box, width: int, height: int) -> Ids:
    """A thing that a seam cuts is whole in the next view or, if it is large, in a wider one."""
    inner = np.array([view[0] > 0, view[1] > 0, view[2] < width, view[3] < height])
    near = np.abs(boxes - view) < _EDGE * np.array([view[2] - view[0], view[3] - view[1]] * 2)
    return np.flatnonzero(~(near & inner).any(axis=1))


def _rows(regions: Regions, rows: Ids) -> Regions:
    return Regions(
        regions.boxes[rows],
        regions.confidences[rows],
        tuple(regions.labels[row] for row in rows),
        regions.features[rows],
        tuple(regions.attributes[row] for row in rows) if regions.attributes else (),
        {name: Embedding(each.photo, each.regions[rows]) for name, each in regions.embeddings.items()},
    )


def _concatenated(parts: Sequence[Regions]) -> Regions:
    return Regions(
        np.concatenate([part.boxes for part in parts]),
        np.concatenate([part.confidences for part in parts]),
        tuple(label for part in parts for label in part.labels),
        np.concatenate([part.features for part in parts]),
        tuple(attribute for part in parts for attribute in part.attributes),
        {
            name: Embedding(first.photo, np.concatenate([part.embeddings[name].regions for part in parts]))
            for name, first in parts[0].embeddings.items()
        },
    )
