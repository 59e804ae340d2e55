"""What judged boxes say about a photo's stored regions."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from store.boxes import SAME_OBJECT, overlaps
from store.concepts import JudgedPhoto
from store.records import Floats, Ids

_NONE = np.empty(0, np.int64)


class PhotoMarks(NamedTuple):
    """Patch ids of one photo. `implied` are wrong without having been judged, as the rest of a finished photo is.

    `holding` lie around a right box that no region fits.
    """

    photo: int
    right: Ids = _NONE
    wrong: Ids = _NONE
    implied: Ids = _NONE
    done: bool = False
    holding: Ids = _NONE


def marks_of(photo: int, boxes: Floats, judged: JudgedPhoto, concept: str) -> PhotoMarks:
    """Each judged box stands for the region that fits it best. A right box of another class is a wrong one of this."""
    own = [each.box for each in judged.verdicts if each.concept == concept and each.right]
    against = [each.box for each in judged.verdicts if (each.concept == concept) != each.right]
    fits, misfits, done = overlaps(own, boxes), overlaps(against, boxes), concept in judged.done
    right, free = _best(fits), fits.max(axis=0, initial=0) < SAME_OBJECT
    wrong = _best(misfits)
    # A loose box that was rejected stays wrong beside the right one that replaces it.
    wrong = wrong[~np.isin(wrong, right)]
    implied = free & (done | (misfits.max(axis=0, initial=0) > SAME_OBJECT))
    implied[wrong] = False
    unreached = np.reshape(own, (-1, 4))[fits.max(axis=1, initial=0) < SAME_OBJECT]
    centres = (unreached[:, None, :2] + unreached[:, None, 2:]) / 2
    holding = np.flatnonzero(((boxes[:, :2] <= centres) & (centres <= boxes[:, 2:4])).all(axis=2).any(axis=0))
    return PhotoMarks(photo, photo + right, photo + wrong, photo + np.flatnonzero(implied), done, photo + holding)


def joined(marks: Sequence[PhotoMarks], *sides: str) -> Ids:
    return np.sort(np.concatenate([_NONE, *(getattr(each, side) for each in marks for side in sides)]))


def _best(fits: Floats) -> Ids:
    """The regions that fit some box best, and well enough."""
    return np.unique(fits.argmax(axis=1)[fits.max(axis=1) >= SAME_OBJECT]) if fits.size else _NONE
