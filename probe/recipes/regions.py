"""What a photo's boxes say about each other."""

import numpy as np

from store.records import Floats


def box_areas(boxes: Floats) -> tuple[Floats, Floats]:
    """Each box's area, and the log of its share of the part of the photo that the boxes cover."""
    extent = np.maximum(boxes[:, 2:].max(axis=0), 1).prod()
    areas = np.maximum((boxes[:, 2:] - boxes[:, :2]).clip(min=0).prod(axis=1), 1e-5 * extent)
    return areas, np.log(areas / extent)


def redundancy(boxes: Floats, areas: Floats, vectors: Floats, strength: Floats) -> tuple[Floats, Floats, Floats]:
    """How far each box is a part of a stronger look-alike, a frame around one, or a group of several.

    `vectors` are unit vectors whose cosine says how alike two regions look.
    """
    sides = np.minimum(boxes[:, None, 2:], boxes[None, :, 2:]) - np.maximum(boxes[:, None, :2], boxes[None, :, :2])
    shared = sides.clip(min=0).prod(axis=2) * (vectors @ vectors.T).clip(min=0)
    np.fill_diagonal(shared, 0)
    stronger = strength[None, :] > strength[:, None]
    inside, around = shared / areas[:, None], shared / areas[None, :]
    second = np.sort(around, axis=1)[:, max(len(boxes) - 2, 0)]
    return (inside * stronger).max(axis=1), (around * stronger).max(axis=1), second
