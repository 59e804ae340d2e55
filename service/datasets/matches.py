"""Matches as rows of one array. Their records are read only while they are used."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from service.datasets.outlines import Outlines
from service.datasets.schemas import Match
from store import Collection, Patch
from store.events import span_of
from store.records import Box

ROW = np.dtype(
    [("patch", "<i8"), ("photo", "<i8"), ("query", "<i4"), ("score", "<f4"), ("probability", "<f8"), ("box", "<f4", 4)]
)
"""A box that someone drew has a negative number in place of a patch's id. Only then is `box` read."""
Rows = NDArray[np.void]
_RECORDS_PER_READ = 128


def likeliest_first(rows: Rows) -> Rows:
    """Equals stay in the order of their queries and scores, which for one query is the order of search."""
    return rows[np.lexsort((-rows["score"], rows["query"], -rows["probability"]))]


def groups(rows: Rows, field: str) -> Iterator[tuple[int, Rows]]:
    """Each value of that field, ascending, with its rows, which keep their order."""
    order = np.argsort(rows[field], kind="stable")
    _, starts = np.unique(rows[field][order], return_index=True)
    for start, stop in pairwise(np.append(starts, len(rows))):
        own = rows[order[start:stop]]
        yield int(own[field][0]), own


def by_photo(rows: Rows) -> Iterator[tuple[int, Rows]]:
    return groups(rows, "photo")


def read_matches(
    collection: Collection, rows: Rows, names: Sequence[str], outlines: Outlines | None = None
) -> Iterator[Match]:
    """`names` has each query's class. A patch that has been removed since drops out."""
    for start in range(0, len(rows), _RECORDS_PER_READ):
        step = rows[start : start + _RECORDS_PER_READ]
        columns = step[["query", "score", "probability"]].tolist()
        for (query, score, probability), patch in zip(columns, patches_of(collection, step), strict=True):
            if patch:
                fields = _fields_of(patch) | span_of(collection, patch.photo, patch.id)
                match = Match(**fields, score=score, probability=probability, name=names[query])
                match.outline = outlines.get(patch.id) if outlines else None
                yield match.stored_in(collection.directory)


def patches_of(collection: Collection, rows: Rows) -> list[Patch | None]:
    """A drawn box is given as a patch under its negative number."""
    patches = collection.patches(rows["patch"])
    for at in np.flatnonzero(rows["patch"] < 0).tolist():
        if photo := collection.photo(int(rows["photo"][at])):
            patches[at] = Patch(int(rows["patch"][at]), photo, tuple(rows["box"][at].tolist()), "", 1.0)
    return patches


def _fields_of(patch: Patch) -> dict[str, Any]:
    if patch.id >= 0:
        return Match.fields_of(patch)
    fields = Match.fields_of(replace(patch, id=patch.photo.id))
    return fields | {"drawn": True, "url": fields["photo_url"], "checked_id": ""}


def clipped(box: Box, width: int, height: int) -> Box:
    """Detectors' boxes may reach past the edge, which loaders refuse. A size of 0 is unknown."""
    x1, y1, x2, y2 = (max(side, 0.0) for side in box)
    right, bottom = float(width or np.inf), float(height or np.inf)
    return min(x1, right), min(y1, bottom), min(x2, right), min(y2, bottom)
