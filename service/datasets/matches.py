"""Matches as rows of one array, 32 bytes each. Their records are read only while they are used."""

from collections.abc import Iterator, Sequence
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from service.datasets.outlines import Outlines
from service.datasets.schemas import Match
from store import Collection
from store.records import Box

ROW = np.dtype([("patch", "<i8"), ("photo", "<i8"), ("query", "<i4"), ("score", "<f4"), ("probability", "<f8")])
Rows = NDArray[np.void]
_RECORDS_PER_READ = 128


def likeliest_first(rows: Rows) -> Rows:
    """Equals stay in the order of their queries and scores, which for one query is the order of search."""
    return rows[np.lexsort((-rows["score"], rows["query"], -rows["probability"]))]


def by_photo(rows: Rows) -> Iterator[tuple[int, Rows]]:
    """Each photo's id with its rows, which keep their order."""
    order = np.argsort(rows["photo"], kind="stable")
    _, starts = np.unique(rows["photo"][order], return_index=True)
    for start, stop in pairwise(np.append(starts, len(rows))):
        own = rows[order[start:stop]]
        yield int(own["photo"][0]), own


def read_matches(
    collection: Collection, rows: Rows, names: Sequence[str], outlines: Outlines | None = None
) -> Iterator[Match]:
    """`names` has each query's class. A patch that has been removed since drops out."""
    for start in range(0, len(rows), _RECORDS_PER_READ):
        step = rows[start : start + _RECORDS_PER_READ]
        for (_, _, query, score, probability), patch in zip(
            step.tolist(), collection.patches(step["patch"]), strict=True
        ):
            if patch:
                match = Match(**Match.fields_of(patch), score=score, probability=probability, name=names[query])
                match.outline = outlines.get(patch.id) if outlines else None
                yield match.stored_in(collection.directory)


def clipped(box: Box, width: int, height: int) -> Box:
    """Detectors' boxes may reach past the edge, which loaders refuse. A size of 0 is unknown."""
    x1, y1, x2, y2 = (max(side, 0.0) for side in box)
    right, bottom = float(width or np.inf), float(height or np.inf)
    return min(x1, right), min(y1, bottom), min(x2, right), min(y2, bottom)
