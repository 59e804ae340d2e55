"""What filters need to know of each indexed patch."""

from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from store.collection import Collection
from store.index.base import Filter
from store.records import Regions, StoredPhoto

ROW = np.dtype([("id", "<i8"), ("photo", "<i8"), ("label", "<i4"), ("confidence", "<f4")])


@dataclass(frozen=True, eq=False)
class Rows:
    """In order of id. A row's label is a position in `labels`."""

    table: NDArray[np.void]
    labels: Sequence[str]

    def __len__(self) -> int:
        return len(self.table)

    def positions(self, ids: range) -> slice:
        # Bisecting by hand: searchsorted would first copy the whole strided column.
        column = self.table["id"]
        return slice(bisect_left(column, ids.start), bisect_left(column, ids.stop))

    def matching(self, where: Filter, collection: Collection) -> NDArray[np.bool_]:
        mask = np.ones(len(self), dtype=bool)
        if where.labels:
            wanted = {label.casefold() for label in where.labels}
            mask &= np.array([label in wanted for label in self.labels], dtype=bool)[self.table["label"]]
        if where.min_confidence is not None:
            mask &= self.table["confidence"].astype(np.float64) >= where.min_confidence
        if where.root is not None or where.path_prefix:
            photos = [photo for photo, root, _ in collection.names(where.path_prefix) if where.root in (None, root)]
            mask &= np.isin(self.table["photo"], photos)
        return mask


class RowsBuilder:
    def __init__(self) -> None:
        self._tables: list[NDArray[np.void]] = []
        self._labels: dict[str, int] = {}
        self.count = 0

    def add(self, photo: StoredPhoto, regions: Regions) -> None:
        table = np.empty(len(regions), dtype=ROW)
        table["id"] = np.arange(photo.id, photo.id + len(regions))
        table["photo"] = photo.id
        table["label"] = [self._labels.setdefault(label.casefold(), len(self._labels)) for label in regions.labels]
        table["confidence"] = regions.confidences
        self._tables.append(table)
        self.count += len(regions)

    def rows(self) -> Rows:
        self._tables = [np.concatenate([np.empty(0, dtype=ROW), *self._tables])]
        return Rows(self._tables[0], list(self._labels))
