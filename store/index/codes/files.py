"""Codes on disk: a few folders under published/, each for a range of ids, whichever back end holds the vectors."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from store.changes import Revision
from store.collection import Collection
from store.errors import DamagedError
from store.files import parse_versioned
from store.index.codes.table import CodeTable
from store.index.freshness import first_removal
from store.index.projection import CodingProjection, PhotoCodes
from store.index.rows import LiveRows, PatchRows, PatchRowsBuilder, parts_to_keep
from store.index.stored import CODES, code_parts, stamp_of
from store.manifest import IndexState, Part
from store.parts import REPAIR, new_folder, seal, verified_folder
from store.records import Floats, Regions, StoredPhoto

FORMAT = 1
MAX_ROWS = 1 << 20  # Bounds what an update has to write again.


@dataclass(frozen=True, eq=False)
class CodeFolder:
    path: Path
    rows: PatchRows
    photo_width: int
    row_bytes: int

    @classmethod
    def read(cls, collection: Collection, part: Part) -> "CodeFolder":
        folder = verified_folder(collection, part)
        path = folder / "codes.json"
        fields = parse_versioned(path.read_bytes(), path, FORMAT, REPAIR)
        try:
            rows = PatchRows.load(folder, fields["labels"])
            return cls(folder, rows, fields["photo_width"], fields["row_bytes"])
        except (KeyError, ValueError) as error:
            raise DamagedError(f"The codes in {folder} cannot be read ({error!r}). {REPAIR}") from error

    def open(self, collection: Collection) -> CodeTable:
        vectors = np.asarray(np.memmap(self.path / "photos.f16", "<f2", "r")).reshape(-1, self.photo_width)
        regions = np.asarray(np.memmap(self.path / "regions.u8", "u1", "r")).reshape(-1, self.row_bytes)
        return CodeTable(LiveRows(collection, self.rows), vectors, regions)


def open_codes(collection: Collection, state: IndexState) -> list[CodeTable]:
    """The index's codes, less the photos that had been removed when it was published."""
    folders, stamp = [CodeFolder.read(collection, part) for part in code_parts(state)], stamp_of(collection, state)
    if not folders and any(photo.labels for photo in collection.photos(0, state.stop)):
        raise DamagedError(f"The index lacks the codes that its probe needs. {REPAIR}")
    removed = collection.removals(stamp.codes_replay_from, stamp.changes)
    return [folder.open(collection).without(removed) for folder in folders]


class CodeWriter:
    """Writes the codes of every photo that the kept parts of `previous` do not cover.

    A back end gets its vectors from `project`, which yields the codes too. Those of other photos are computed here.
    """

    def __init__(
        self,
        collection: Collection,
        projection: CodingProjection,
        revision: Revision,
        previous: IndexState | None,
        stale: Sequence[range],
    ) -> None:
        self._collection, self._projection, self._revision = collection, projection, revision
        parts = code_parts(previous) if previous else []
        first = stamp_of(collection, previous).codes_replay_from if previous else revision.changes
        rows = [CodeFolder.read(collection, part).rows for part in parts]
        changes = collection.changes(first, revision.changes)
        kept = parts_to_keep(rows, changes, stale, revision.next_id, MAX_ROWS)
        self._parts = parts[:kept]
        self._next_id = rows[kept - 1].stop if kept else 0
        self.replay_from = first + first_removal(changes, self._next_id)
        self._draft: _Draft | None = None

    def project(self, photo: StoredPhoto, regions: Regions) -> Floats:
        vectors, codes = self._projection.project_with_codes(regions)
        if photo.id >= self._next_id:
            self._compute_up_to(photo.id)
            self._append(photo, regions, codes)
        return vectors

    def finish(self) -> tuple[Part, ...]:
        self._compute_up_to(self._revision.next_id)
        self._seal()
        return tuple(self._parts)

    def _compute_up_to(self, stop: int) -> None:
        for photo, regions in self._collection.scan(self._next_id, stop) if self._next_id < stop else ():
            if len(regions):
                self._append(photo, regions, self._projection.codes(regions))

    def _append(self, photo: StoredPhoto, regions: Regions, codes: PhotoCodes) -> None:
        self._draft = self._draft or _Draft(new_folder(self._collection, CODES), codes)
        self._draft.append(photo, regions, codes)
        self._next_id = photo.patch_ids.stop
        if self._draft.rows.count >= MAX_ROWS:
            self._seal()

    def _seal(self) -> None:
        if self._draft:
            self._parts.append(self._draft.seal())
            self._draft = None


class _Draft:
    def __init__(self, folder: Path, first: PhotoCodes) -> None:
        self._folder, self.rows = folder, PatchRowsBuilder()
        self._photo_width, self._row_bytes = len(first.photo), first.regions.shape[1]

    def append(self, photo: StoredPhoto, regions: Regions, codes: PhotoCodes) -> None:
        shapes = (self._photo_width,), (len(regions), self._row_bytes)
        if (codes.photo.shape, codes.regions.shape) != shapes or codes.regions.dtype != np.uint8:
            raise ValueError(f"The codes of {photo.path} must be floats and bytes of the shapes {shapes}.")
        for name, array in (("photos.f16", codes.photo.astype("<f2")), ("regions.u8", codes.regions)):
            with (self._folder / name).open("ab") as file:
                file.write(array.tobytes())
        self.rows.add(photo, regions)

    def seal(self) -> Part:
        rows = self.rows.rows()
        rows.save(self._folder)
        widths = {"photo_width": self._photo_width, "row_bytes": self._row_bytes}
        fields = {"format": FORMAT, **widths, "labels": rows.labels}
        (self._folder / "codes.json").write_text(json.dumps(fields))
        return seal(self._folder)
