"""Hard referring expressions that people wrote, and the curve for their parts that no clause checks."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from pydantic_core import from_json
from scipy.optimize import minimize

from probe.clauses.joining import Join
from probe.clauses.planning import Planner, checkable
from probe.query_encoder import QueryEncoder
from probe.recipes.context.visual.photos import Photos
from probe.retrieval.calibration import Calibration
from probe.retrieval.galleries import MemoryGallery
from probe.retrieval.scope import Scope
from store import StoredPhoto
from store.boxes import SAME_OBJECT, overlaps
from store.records import Box
from tools.fitting.verdicts import distinct_rows

_LEAST_CHANCE = 0.1


@dataclass(frozen=True)
class Expression:
    """Without boxes, nothing in the photo fits it."""

    photo: int
    text: str
    boxes: Sequence[Box]

    def fits(self, box: Box) -> bool:
        return bool(overlaps(box, self.boxes).max(initial=0) >= SAME_OBJECT)


def read_expressions(file: Path, photos: Iterable[StoredPhoto]) -> list[Expression]:
    ids = {Path(photo.path).stem: photo.id for photo in photos}
    rows = map(from_json, file.read_bytes().splitlines())
    return [Expression(ids[row["photo"]], row["text"], row["boxes"]) for row in rows if row["photo"] in ids]


def unchecked_curve(
    expressions: Sequence[Expression], planner: Planner, encoder: QueryEncoder, gallery: MemoryGallery
) -> Calibration:
    """By the likelihood of the hits in each expression's own photo."""
    found = []
    for each in expressions:
        reading, photos = checkable(encoder.reading(each.text)), Photos(gallery.gather([each.photo]))
        if reading.unchecked and (boxes := gallery.boxes(each.photo)) is not None:
            join = Join(planner.joined(replace(reading, unchecked=()), 1), Scope(gallery))
            joined = join.joined(photos)
            chances = np.exp(joined.subject + joined.clauses)
            if len(rows := distinct_rows(photos, chances, np.flatnonzero(chances > _LEAST_CHANCE))):
                rivalry = join.rivalry(join.layout(photos).of(rows))
                found += zip(chances[rows], rivalry, map(each.fits, boxes[rows]), strict=True)
    chances, rivalry, right = np.array(found).reshape(-1, 3).T

    def loss(curve: np.ndarray) -> float:
        meant = chances * Calibration(*curve)(rivalry)
        return float(-np.log(np.where(right, meant, 1 - meant) + 1e-9).sum() + 0.01 * curve @ curve)

    return Calibration(*minimize(loss, np.zeros(2)).x.tolist())
