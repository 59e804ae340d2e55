"""What filters need to know of each indexed patch, and which patches are still in the records."""

from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from store.changes import Change
from store.collection import Collection
from store.index.base import Filter
from store.index.selection import selected_photos
from store.records import Ids, Regions, StoredPhoto

Mask = NDArray[np.bool_]
PATCH_ROW = np.dtype([("id", "<i8"), ("photo", "<i8"), ("label", "<i4"), ("confidence", "<f4")])
_FILE = "rows.npy"
_REMEMBERED_FILTERS = 8
_SAMPLED_ROWS = 24


def sample_positions(count: int) -> Ids:
    """A few positions below `count`, most of them near the end, since a restore takes away the newest records."""
    return np.unique(count - np.geomspace(1, count, _SAMPLED_ROWS).round().astype(np.int64))


@dataclass(frozen=True, eq=False)
class PatchRows:
    """A PATCH_ROW for each patch of some whole photos, in order of id. A row's label is a position in `labels`."""

    table: NDArray[np.void]
    labels: Sequence[str]

    def __len__(self) -> int:
        return len(self.table)

    @property
    def stop(self) -> int:
        return int(self.table["id"][-1]) + 1

    def save(self, folder: Path) -> None:
        """The caller saves the labels, in its own JSON file."""
        np.save(folder / _FILE, self.table, allow_pickle=False)

    @classmethod
    def load(cls, folder: Path, labels: Sequence[str]) -> "PatchRows":
        return cls(np.asarray(np.load(folder / _FILE, mmap_mode="r", allow_pickle=False)), labels)

    @classmethod
    def concatenate(cls, parts: Sequence["PatchRows"]) -> "PatchRows":
        labels: dict[str, int] = {}
        tables = [part.table.copy() for part in parts]
        for part, table in zip(parts, tables, strict=True):
            table["label"] = np.array([labels.setdefault(label, len(labels)) for label in part.labels])[table["label"]]
        return cls(np.concatenate(tables), list(labels))

    def positions(self, ids: range) -> slice:
        # np.searchsorted would first copy the whole strided column.
        column = self.table["id"]
        return slice(bisect_left(column, ids.start), bisect_left(column, ids.stop))

    def count_among(self, ranges: Sequence[range]) -> int:
        return sum(span.stop - span.start for span in map(self.positions, filter(None, ranges)))

    def first_rows(self) -> Mask:
        """A photo's first patch has the photo's own id."""
        first: Mask = self.table["id"] == self.table["photo"]
        return first

    def matching(self, where: Filter, photos: Ids | None) -> Mask:
        mask = np.ones(len(self), dtype=bool)
        if where.labels:
            wanted = {label.casefold() for label in where.labels}
            mask &= np.array([label in wanted for label in self.labels], dtype=bool)[self.table["label"]]
        if where.min_confidence is not None:
            mask &= self.table["confidence"].astype(np.float64) >= where.min_confidence
        if photos is not None:
            mask &= np.isin(self.table["photo"], photos)
        return mask

    def sample_differs(self, collection: Collection) -> bool:
        sample = self.table[sample_positions(len(self))]
        for patch, row in zip(collection.patches(sample["id"]), sample, strict=True):
            indexed = row["photo"], self.labels[row["label"]], row["confidence"]
            if patch and (patch.photo.id, patch.label.casefold(), patch.confidence) != indexed:
                return True
        return False

    def count_mismatches(self, collection: Collection, start: int) -> int:
        """How many of the records' patches, from that id to the last row's, are missing here or differ."""
        mismatches = 0
        for photo in collection.photos(start, self.stop):
            rows, boxes = self.table[self.positions(photo.patch_ids)], collection.boxes(photo.id)
            labels = [self.labels[label] for label in rows["label"].tolist()]
            if boxes is not None and not (
                labels == [label.casefold() for label in photo.labels]
                and np.array_equal(rows["confidence"], boxes[:, 4])
                and (rows["photo"] == photo.id).all()
            ):
                mismatches += len(photo.labels)
        return mismatches


class PatchRowsBuilder:
    def __init__(self) -> None:
        self._tables: list[NDArray[np.void]] = [np.empty(0, dtype=PATCH_ROW)]
        self._labels: dict[str, int] = {}
        self.count = 0

    def add(self, photo: StoredPhoto, regions: Regions) -> None:
        table = np.empty(len(regions), dtype=PATCH_ROW)
        table["id"] = np.arange(photo.id, photo.id + len(regions))
        table["photo"] = photo.id
        table["label"] = [self._labels.setdefault(label.casefold(), len(self._labels)) for label in regions.labels]
        table["confidence"] = regions.confidences
        self._tables.append(table)
        self.count += len(regions)

    def rows(self) -> PatchRows:
        return PatchRows(np.concatenate(self._tables), list(self._labels))


class LiveRows:
    """Rows, less the removed ones. It never changes, so that searches need no lock."""

    def __init__(self, collection: Collection, rows: PatchRows, alive: Mask | None = None) -> None:
        self.rows, self._collection = rows, collection
        self.alive = np.ones(len(rows), dtype=bool) if alive is None else alive
        # For each filter: the photos that it selected, the mask of allowed rows, and their number.
        self._remembered: dict[Filter, tuple[Ids | None, Mask, int]] = {}

    def without(self, removed: Sequence[range]) -> "LiveRows":
        first, stop = int(self.rows.table["id"][0]), self.rows.stop
        if not (inside := [ids for ids in removed if first <= ids.start < stop]):
            return self
        alive = self.alive.copy()
        for ids in inside:
            alive[self.rows.positions(ids)] = False
        return LiveRows(self._collection, self.rows, alive)

    def allowed(self, where: Filter) -> tuple[Mask, int]:
        """The live rows that match, and their number."""
        photos, known = selected_photos(self._collection, where), self._remembered.get(where)
        if known is None or known[0] is not photos:
            mask = self.alive & self.rows.matching(where, photos)
            if len(self._remembered) >= _REMEMBERED_FILTERS:
                self._remembered = {}
            known = self._remembered[where] = (photos, mask, int(np.count_nonzero(mask)))
        return known[1], known[2]


def parts_to_keep(
    parts: Sequence[PatchRows], changes: Sequence[Change], stale: Sequence[range], next_id: int, max_rows: int
) -> int:
    """How many of an index's oldest parts an update leaves as they are. It writes the rest again.

    It stops at the first part that holds stale patches or has lost a quarter of its rows, and then gives up those
    that are less than twice as large as all that follows them. Sizes therefore halve from one part to the next,
    so there are few parts, and a patch is rewritten a logarithmic number of times.
    """
    kept, removed = [], [change.removed for change in changes]
    for rows in parts:
        if rows.count_among(stale) or rows.count_among(removed) > len(rows) / 4:
            break
        kept.append(rows)
    following = next_id - (kept[-1].stop if kept else 0)
    while kept and len(kept[-1]) < min(2 * following, max_rows):
        following += len(kept.pop())
    return len(kept)


def verify_rows(collection: Collection, parts: dict[str, PatchRows], stop: int) -> list[str]:
    """A sentence for each way in which those parts, by name, fail to hold the records' patches below `stop`."""
    problems, start = [], 0
    for name, rows in parts.items():
        if wrong := rows.count_mismatches(collection, start):
            problems.append(f"{name} lacks {wrong} patches that are in the records, or holds others in their place.")
        start = rows.stop
    if any(photo.labels for photo in collection.photos(start, stop)):
        problems.append("The index ends before the records that it claims to cover.")
    return problems
