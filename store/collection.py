"""Reading a collection. Any number of threads and processes may do so while one writes."""

import json
import secrets
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager
from dataclasses import dataclass
from itertools import islice, takewhile
from pathlib import Path
from typing import Any, Self

from store.errors import DamagedError, InvalidInputError, NotFoundError, NotReadyError
from store.lmdb import codec
from store.lmdb.database import Database, Transaction
from store.lock import LOCK_FILES, writer_lock
from store.manifest import MANIFEST, Manifest
from store.records import FeatureSpace, Patch, Photo, Regions, StoredPhoto
from store.writer import UPLOADS, Writer, open_writer

RECORDS = "records"
_PHOTOS_PER_READ = 64  # Short transactions let LMDB reuse pages and grow its map.


@dataclass(frozen=True)
class Counts:
    photos: int
    regions: int
    captions: int


@dataclass(frozen=True)
class Revision:
    """Ids are handed out in order and removals are logged, so two numbers say what has changed."""

    next_id: int
    removals: int


class Collection:
    def __init__(self, directory: str | Path) -> None:
        self.directory = Path(directory).absolute()
        if not self.exists(self.directory):
            raise NotReadyError(f"There is no collection at {directory}. Make one with: wordpatch index PHOTOS")
        self._parsed: tuple[bytes, Manifest] | None = None
        self.space = self.manifest.space
        data = self.directory / RECORDS / "data.mdb"
        if not data.is_file() or not data.stat().st_size:
            raise DamagedError(f"{self.directory / RECORDS} has lost its records. Restore them from a backup.")
        self.database = Database.acquire(self.directory / RECORDS)
        self._tables = self.database.tables
        self._closed = False

    @staticmethod
    def exists(directory: str | Path) -> bool:
        return (Path(directory) / MANIFEST).is_file()

    @classmethod
    def create(cls, directory: str | Path, space: FeatureSpace, options: dict[str, Any] | None = None) -> Self:
        """Make a collection, or open the one that is there if it has the same feature space."""
        directory = Path(directory)
        if not cls.exists(directory):
            _make(directory, Manifest(secrets.token_hex(8), space, options or {}))
        collection = cls(directory)
        if collection.space != space:
            collection.close()
            collection.space.require(space, "What you are adding", "Use another collection for it (-c DIR).")
        return collection

    def close(self) -> None:
        if not self._closed:
            self._closed = True
            self.database.release()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def writer(self, purpose: str, wait: float = 10.0) -> AbstractContextManager[Writer]:
        """Become the one writer. `purpose` is what a refused second writer is told."""
        return open_writer(self, purpose, wait)

    @property
    def manifest(self) -> Manifest:
        """As it is on disk now. The object stays the same until the file changes."""
        path = self.directory / MANIFEST
        content, parsed = path.read_bytes(), self._parsed
        if parsed is None or parsed[0] != content:
            parsed = self._parsed = (content, Manifest.parse(content, path))
        return parsed[1]

    def counts(self) -> Counts:
        return Counts(*self._counters("photos", "regions", "captions"))

    def revision(self) -> Revision:
        return Revision(*self._counters("next_id", "removals"))

    def _counters(self, *names: str) -> list[int]:
        table = self._tables["counters"]
        return self.database.read(lambda txn: [int(txn.get(name.encode(), b"0", db=table)) for name in names])

    def removals(self, start: int, stop: int) -> list[range]:
        """The patch ids that each of those removals took away."""
        table = self._tables["removals"]
        values = self.database.read(lambda txn: [txn.get(codec.number_key(n), db=table) for n in range(start, stop)])
        return [range(codec.key_number(value), codec.key_number(value[8:])) for value in values]

    def find(self, root: str, path: str) -> StoredPhoto | None:
        def work(txn: Transaction) -> StoredPhoto | None:
            name = txn.get(codec.name_key(root, path), db=self._tables["names"])
            return codec.decode_photo(name, txn.get(name[:8], db=self._tables["photos"])) if name else None

        return self.database.read(work)

    def names(self, prefix: str = "") -> list[tuple[int, str, str]]:
        """The id, root and path of each photo whose path starts with `prefix`."""
        start = codec.path_prefix(prefix)

        def work(txn: Transaction) -> list[tuple[int, str, str]]:
            rows = takewhile(lambda row: row[0].startswith(start), _rows_from(txn, self._tables["names"], start))
            return [codec.decode_name(value) for _, value in rows]

        return [name for name in self.database.read(work) if name[2].startswith(prefix)]

    def photos(self, start: int = 0, stop: int | None = None) -> Iterator[StoredPhoto]:
        """The photos with ids in that range, oldest first."""

        def work(txn: Transaction) -> list[StoredPhoto]:
            rows = _rows_from(txn, self._tables["photos"], codec.number_key(start))
            return [codec.decode_photo(key, value) for key, value in islice(rows, _PHOTOS_PER_READ)]

        while batch := self.database.read(work):
            for photo in batch:
                if stop is not None and photo.id >= stop:
                    return
                yield photo
            start = batch[-1].id + 1

    def regions(self, photo: StoredPhoto) -> Regions:
        key, tables = codec.number_key(photo.id), self._tables
        boxes, features = self.database.read(
            lambda txn: (txn.get(key, db=tables["boxes"]), txn.get(key, db=tables["features"]))
        )
        if boxes is None or features is None:
            raise NotFoundError(f"{photo.root}/{photo.path} is no longer in the collection.")
        return codec.decode_regions(photo, boxes, features, self.space.width)

    def scan(self, start: int = 0, stop: int | None = None) -> Iterator[tuple[StoredPhoto, Regions]]:
        """Photos with their regions, passing over any that are removed meanwhile."""
        for photo in self.photos(start, stop):
            try:
                regions = self.regions(photo)
            except NotFoundError:
                continue
            yield photo, regions

    def captions(self, photo: Photo) -> list[str]:
        key = codec.name_key(photo.root, photo.path)
        value = self.database.read(lambda txn: txn.get(key, b"[]", db=self._tables["captions"]))
        return list(json.loads(value))

    def patches(self, patch_ids: Iterable[int]) -> list[Patch | None]:
        """Each id's record, or None where there is no such patch."""
        wanted = [int(patch_id) for patch_id in patch_ids]
        return self.database.read(lambda txn: [self._read_patch(txn, patch_id) for patch_id in wanted])

    def patch(self, patch_id: int) -> Patch:
        (patch,) = self.patches([patch_id])
        if patch is None:
            raise NotFoundError(f"There is no patch {patch_id}.")
        return patch

    def _read_patch(self, txn: Transaction, patch_id: int) -> Patch | None:
        if not 0 <= patch_id < 1 << 63:
            return None
        cursor = txn.cursor(db=self._tables["photos"])
        if not (cursor.prev() if cursor.set_range(codec.number_key(patch_id + 1)) else cursor.last()):
            return None
        photo = codec.decode_photo(*cursor.item())
        if patch_id not in photo.patch_ids:
            return None
        row = patch_id - photo.id
        x1, y1, x2, y2, confidence = codec.decode_boxes(txn.get(cursor.key(), db=self._tables["boxes"]))[row].tolist()
        attribute = photo.attributes[row] if photo.attributes else ""
        return Patch(patch_id, photo, (x1, y1, x2, y2), photo.labels[row], confidence, attribute)

    def root_folder(self, root: str) -> Path | None:
        if root == UPLOADS:
            return self.directory / UPLOADS
        folder = self.manifest.roots.get(root)
        return None if folder is None else self.directory / folder

    def photo_file(self, photo: Photo) -> Path:
        folder = self.root_folder(photo.root)
        if folder is None or photo.file is None:
            raise NotFoundError(f"{photo.path} was imported without its picture. Import it with --images DIR.")
        if not (folder / photo.file).is_file():
            raise NotFoundError(
                f"The photo {photo.file} is missing from the root '{photo.root}'. "
                f"If its folder has moved, run: wordpatch relocate {photo.root} NEW_FOLDER"
            )
        return folder / photo.file


def _rows_from(txn: Transaction, table: object, start: bytes) -> Iterator[tuple[bytes, bytes]]:
    cursor = txn.cursor(db=table)
    return iter(cursor) if cursor.set_range(start) else iter(())


def _make(directory: Path, manifest: Manifest) -> None:
    if directory.exists() and not directory.is_dir():
        raise InvalidInputError(f"{directory} is a file. Name a folder for the collection with -c DIR.")
    directory.mkdir(parents=True, exist_ok=True)
    ours = {MANIFEST, RECORDS, "lost+found", *LOCK_FILES}
    if any(entry.name not in ours and not entry.name.startswith(".") for entry in directory.iterdir()):
        raise InvalidInputError(f"{directory} holds other files and no collection. Name a new folder with -c DIR.")
    with writer_lock(directory, "create", wait=10.0):
        if Collection.exists(directory):
            return
        data = directory / RECORDS / "data.mdb"
        if data.exists() and data.stat().st_size <= 8192:  # Only a header, perhaps cut short by a full disk.
            data.unlink()
        database = Database.acquire(directory / RECORDS)
        try:
            if database.read(lambda txn: txn.stat(database.tables["photos"])["entries"]):
                raise DamagedError(f"{directory} has records but no {MANIFEST}. Restore it from a backup.")
        finally:
            database.release()
        manifest.save(directory)
