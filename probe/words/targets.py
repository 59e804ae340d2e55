"""What grounding predicts: one vector for each photo of a collection."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from probe.data.splits import split_of
from store import Collection, Regions, StoredPhoto
from store.errors import NotReadyError
from store.progress import Progress, silent
from store.records import Floats


@dataclass(frozen=True, eq=False)
class Targets:
    """A row for each photo, centred on the training photos and with a mean variance of 1."""

    features: Floats
    held_out: NDArray[np.bool_]


def photo_targets(
    collection: Collection, photos: Sequence[StoredPhoto], width: int = 256, progress: Progress = silent
) -> Targets:
    """Pooled regions, on their first `width` principal axes. Only the validation photos are held out."""
    held_out = np.array([split_of(photo.identity) == "validation" for photo in photos], dtype=bool)
    if not held_out.any() or (~held_out).sum() < 2:
        raise NotReadyError(f"{len(photos)} captioned photos are too few to both train and validate. Add more.")
    pooled = np.empty((len(photos), collection.space.width), np.float32)
    for row, photo in enumerate(photos):
        pooled[row] = _pool(collection.regions(photo))
        progress("Reading photos", row + 1, len(photos))
    pooled -= pooled[~held_out].mean(axis=0)
    features = pooled @ principal_axes(pooled[~held_out], width)
    if not features[~held_out].std() > 0:
        raise NotReadyError("The captioned photos all have the same features, so there is nothing to predict.")
    return Targets(features / features[~held_out].std(), held_out)


def principal_axes(centred: Floats, width: int) -> Floats:
    axes: Floats = np.linalg.eigh(centred.T @ centred)[1][:, ::-1][:, :width].astype(np.float32)
    return axes


def _pool(regions: Regions) -> Floats:
    """Weighted by confidence, since a detector's doubtful boxes are mostly background."""
    weights = np.maximum(regions.confidences, 1e-6)
    pooled: Floats = (weights / weights.sum()) @ regions.features.astype(np.float32)
    return pooled
