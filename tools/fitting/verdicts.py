"""Which regions of the training photos answer a task, by people's boxes."""

from dataclasses import dataclass

import numpy as np
import torch
from torchvision.ops import nms

from probe.evaluation.box_precision import TrueBoxes
from probe.recipes.context.visual.photos import Photos
from probe.retrieval.galleries import MemoryGallery
from store.boxes import SAME_OBJECT, overlaps
from store.records import Floats, Ids
from tools.fitting.tasks import Task


@dataclass(frozen=True, eq=False)
class Verdicts:
    """For each hit: whether it is the first on a box of the class, whether it also meets the task's company, and
    whether it is of the class and in the caption's own photo."""

    kind: np.ndarray
    right: np.ndarray
    own: np.ndarray


class Judge:
    def __init__(self, gallery: MemoryGallery, truth: TrueBoxes) -> None:
        self._truth, self._ids = truth, gallery.block.ids
        self._box_of = {name: np.full(len(self._ids), -1, np.int32) for name in truth}
        self._touches = {name: np.zeros(len(self._ids), bool) for name in truth}
        for name, by_photo in truth.items():
            numbered = 0
            for photo, boxes in by_photo.items():
                if (regions := gallery.boxes(photo)) is not None:
                    fit, start = overlaps(regions, boxes), int(np.searchsorted(self._ids, photo))
                    rows = slice(start, start + len(regions))
                    self._box_of[name][rows] = np.where(
                        fit.max(axis=1) >= SAME_OBJECT, numbered + fit.argmax(axis=1), -1
                    )
                    self._touches[name][rows] = fit.max(axis=1) > 0
                    numbered += len(boxes)

    def verdicts(self, task: Task, photos: Photos, rows: Ids) -> Verdicts:
        """`rows` of the photos' regions, best first."""
        places, owners = np.searchsorted(self._ids, photos.block.ids[rows]), photos.block.photos[photos.owner[rows]]
        boxes, kind = self._box_of[task.name][places], np.zeros(len(rows), bool)
        kind[np.unique(boxes, return_index=True)[1]] = True
        kind &= boxes >= 0
        right = kind.copy() if task.among is None else kind & np.isin(owners, list(task.among))
        for name in task.company:
            right &= self._touches[name][places] if task.touching else np.isin(owners, list(self._truth[name]))
        return Verdicts(kind, right, kind & (owners == task.photo))


def distinct_rows(photos: Photos, scores: Floats, rows: Ids) -> Ids:
    """Those rows, best first, less any that a search would put last for overlapping a better one."""
    boxes = photos.scalars.boxes[:, rows].T.astype(np.float64) + 2.0 * photos.owner[rows, None]
    kept: Ids = rows[
        nms(torch.as_tensor(boxes), torch.as_tensor(scores[rows], dtype=torch.float64), SAME_OBJECT).numpy()
    ]
    return kept


def highest_rows(scores: Floats, count: int) -> Ids:
    return np.argpartition(-scores, min(count, len(scores)) - 1)[:count]
