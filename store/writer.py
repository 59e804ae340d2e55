"""Changing a collection. Each call is one transaction: all of it is stored, or none."""

import json
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING, Any

from store.errors import InvalidInputError, NotFoundError
from store.lmdb import codec
from store.lmdb.database import Transaction
from store.lock import writer_lock
from store.records import Photo, Regions, StoredPhoto

if TYPE_CHECKING:
    from store.collection import Collection

UPLOADS = "uploads"


@contextmanager
def open_writer(collection: "Collection", purpose: str, wait: float) -> Iterator["Writer"]:
    with writer_lock(collection.directory, purpose, wait):
        yield Writer(collection)


class Writer:
    def __init__(self, collection: "Collection") -> None:
        self.collection = collection
        self._database = collection.database
        self._tables = collection.database.tables

    def put(self, photos: Sequence[tuple[Photo, Regions]]) -> list[int]:
        """Add photos and return their ids. One of the same name is replaced and keeps its captions."""
        for photo, regions in photos:
            try:
                regions.validate(self.collection.space.width)
            except InvalidInputError as error:
                raise InvalidInputError(f"{photo.path}: {error}") from None
        encoded = [(photo, len(regions), codec.encode_photo(photo, regions)) for photo, regions in photos]
        return self._database.write(lambda txn: [self._put(txn, *entry) for entry in encoded])

    def _put(self, txn: Transaction, photo: Photo, size: int, values: tuple[bytes, bytes, bytes]) -> int:
        name = codec.name_key(photo.root, photo.path)
        self._delete(txn, name)
        photo_id = self._count(txn, "next_id", max(size, 1))  # A photo without regions needs an id too.
        for table, value in zip(("photos", "boxes", "features"), values, strict=True):
            txn.put(codec.number_key(photo_id), value, append=True, db=self._tables[table])
        txn.put(name, codec.encode_name(photo_id, photo), db=self._tables["names"])
        self._count(txn, "photos", 1)
        self._count(txn, "regions", size)
        return photo_id

    def amend(self, photos: Iterable[StoredPhoto]) -> None:
        """Store a new `file`, `fingerprint` or size for photos whose regions, and so ids, stay."""
        changed = list(photos)

        def work(txn: Transaction) -> None:
            for photo in changed:
                key = codec.number_key(photo.id)
                record = json.loads(txn.get(key, db=self._tables["photos"]))
                record |= {name: getattr(photo, name) for name in ("file", "fingerprint", "width", "height")}
                txn.put(key, json.dumps(record).encode(), db=self._tables["photos"])

        self._database.write(work)

    def remove(self, names: Iterable[tuple[str, str]]) -> int:
        """Forget the photos with those roots and paths. Only an upload's file is deleted."""
        keys = [codec.name_key(root, path) for root, path in names]

        def work(txn: Transaction) -> list[StoredPhoto]:
            for key in keys:
                self._set_captions(txn, key, [])
            return [photo for key in keys if (photo := self._delete(txn, key))]

        removed = self._database.write(work)
        for photo in removed:
            if photo.root == UPLOADS and photo.file:
                (self.collection.directory / UPLOADS / photo.file).unlink(missing_ok=True)
        return len(removed)

    def _delete(self, txn: Transaction, name: bytes) -> StoredPhoto | None:
        entry = txn.pop(name, db=self._tables["names"])
        if entry is None:
            return None
        key = entry[:8]
        photo = codec.decode_photo(key, txn.pop(key, db=self._tables["photos"]))
        txn.delete(key, db=self._tables["boxes"])
        txn.delete(key, db=self._tables["features"])
        number = codec.number_key(self._count(txn, "removals", 1))
        txn.put(number, key + codec.number_key(photo.patch_ids.stop), db=self._tables["removals"])
        self._count(txn, "photos", -1)
        self._count(txn, "regions", -len(photo.labels))
        return photo

    def add_captions(self, captions: Iterable[tuple[Photo, Sequence[str]]], replace: bool = False) -> int:
        """Give stored photos captions, and return how many were new. Repeating a call changes nothing."""
        keyed = [(codec.name_key(photo.root, photo.path), texts) for photo, texts in captions]

        def work(txn: Transaction) -> int:
            added = 0
            for key, texts in keyed:
                if txn.get(key, db=self._tables["names"]) is not None:
                    old = json.loads(txn.get(key, b"[]", db=self._tables["captions"]))
                    added += len(set(texts) - set(old))
                    self._set_captions(txn, key, list(dict.fromkeys([*([] if replace else old), *texts])))
            return added

        return self._database.write(work)

    def _set_captions(self, txn: Transaction, key: bytes, texts: list[str]) -> None:
        old = json.loads(txn.pop(key, db=self._tables["captions"]) or b"[]")
        if texts:
            txn.put(key, json.dumps(texts).encode(), db=self._tables["captions"])
        self._count(txn, "captions", len(texts) - len(old))

    def _count(self, txn: Transaction, name: str, step: int) -> int:
        """Move a counter and return where it stood."""
        before = int(txn.get(name.encode(), b"0", db=self._tables["counters"]))
        txn.put(name.encode(), str(before + step).encode(), db=self._tables["counters"])
        return before

    def update_manifest(self, **changes: Any) -> None:
        replace(self.collection.manifest, **changes).save(self.collection.directory)

    def add_root(self, folder: Path | None, name: str | None = None) -> str:
        """Name a folder of photos; a known folder keeps its name. None is a root without pictures."""
        roots = self.collection.manifest.roots
        location = None if folder is None else self._location(folder)
        if name is None:
            known = [root for root, stored in roots.items() if location and stored == location]
            base = (folder.resolve().name.encode(errors="replace").decode() if folder else "") or "imported"
            choices = (base if number == 1 else f"{base}-{number}" for number in count(1))
            name = known[0] if known else next(root for root in choices if root not in {*roots, UPLOADS})
        elif name == UPLOADS or not name.strip() or not name.isprintable() or "/" in name:
            raise InvalidInputError(f"{name!r} cannot name a root: it is reserved, empty or holds a '/'.")
        elif location and roots.get(name) not in (None, location):
            raise InvalidInputError(
                f"The root '{name}' is {roots[name]}. If it has moved, run: wordpatch relocate {name} {folder}"
            )
        self.update_manifest(roots=roots | {name: location or roots.get(name)})
        return name

    def relocate(self, root: str, folder: Path) -> None:
        roots = self.collection.manifest.roots
        if root not in roots:
            raise NotFoundError(f"There is no root '{root}'. The roots are: {', '.join(roots) or 'none'}.")
        if not folder.is_dir():
            raise InvalidInputError(f"{folder} is not a folder.")
        self.update_manifest(roots=roots | {root: self._location(folder)})

    def _location(self, folder: Path) -> str:
        """A folder inside the collection is stored relative to it, so that the two move together."""
        folder, home = folder.resolve(), self.collection.directory.resolve()
        return str(folder.relative_to(home) if folder.is_relative_to(home) else folder)
