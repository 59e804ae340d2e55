"""Changing the tables within one transaction. A collection's writer and a mirror both write through this."""

import json
import secrets
from collections.abc import Callable, Mapping, Sequence
from typing import TypeVar

from store.changes import Change
from store.lmdb import codec
from store.lmdb.database import CHANGE_LOG, Database
from store.lmdb.tables import EMBEDDED, PHOTO_TABLES, Tables
from store.records import Name, StoredPhoto

Result = TypeVar("Result")


class Editor(Tables):
    """Keeps names and counts in step with the rows. The caller hands out ids and says what to log."""

    def put(self, table: str, key: bytes, value: bytes) -> None:
        self._transaction.put(key, value, db=self._handles[table])

    def delete(self, table: str, key: bytes) -> bool:
        return bool(self._transaction.delete(key, db=self._handles[table]))

    def count(self, name: str, step: int) -> int:
        """Move a counter and return where it stood."""
        before = self.counter(name)
        self.put("counters", name.encode(), b"%d" % (before + step))
        return before

    def log(self, change: Change) -> None:
        self.put(CHANGE_LOG, codec.number_key(self.count(CHANGE_LOG, 1)), codec.encode_change(change))

    def extend_lineage(self, position: int) -> None:
        """Give a random token to what was written from `position` on. Records that part ways get different ones."""
        self.put("lineage", codec.number_key(position), secrets.token_bytes(8))

    def add_photo(self, photo_id: int, values: Sequence[bytes], embeddings: Mapping[str, bytes]) -> StoredPhoto:
        """`values` are as `codec.encode_photo` gives them. The id must be the highest so far."""
        key = codec.number_key(photo_id)
        for table, value in zip(PHOTO_TABLES, values, strict=True):
            self._transaction.put(key, value, append=True, db=self._handles[table])
        photo = codec.decode_photo(key, values[0])
        self._name(photo)
        self._count_photo(photo, 1)
        for name, value in embeddings.items():
            self.set_embedding(photo_id, name, value)
        return photo

    def delete_photo(self, photo: StoredPhoto) -> None:
        """Its captions stay, for a photo that replaces it."""
        self._unname(photo)
        for table in (*PHOTO_TABLES, "dates"):
            self.delete(table, codec.number_key(photo.id))
        for name in self.embedding_names():
            self.count(EMBEDDED + name, -self.delete("embeddings", codec.embedding_key(name, photo.id)))
        self._count_photo(photo, -1)

    def _count_photo(self, photo: StoredPhoto, step: int) -> None:
        self.count("photos", step)
        self.count("regions", step * len(photo.labels))
        if photo.frame:
            self.count("frames", step)
            self.count("videos", 0 if photo.number else step)

    def set_records(self, records: Mapping[int, bytes]) -> None:
        """Replace stored photos' records, all at once, so that names may be swapped. Captions follow their photos."""
        renamed = []
        for photo_id, record in records.items():
            old, new = self.photo(photo_id), codec.decode_photo(codec.number_key(photo_id), record)
            self.put("photos", codec.number_key(photo_id), record)
            captions = []
            if old and self._unname(old) and not old.number:
                captions = self.captions((old.root, old.path))
                self.set_captions((old.root, old.path), [])
            renamed.append((new, captions))
        for photo, captions in renamed:
            self._name(photo)
            if not photo.number:
                self.set_captions((photo.root, photo.path), captions)

    def set_taken(self, photo_id: int, taken: str | None) -> None:
        if taken:
            self.put("dates", codec.number_key(photo_id), taken.encode())
        else:
            self.delete("dates", codec.number_key(photo_id))

    def set_embedding(self, photo_id: int, name: str, value: bytes) -> None:
        key = codec.embedding_key(name, photo_id)
        self.count(EMBEDDED + name, not self.has("embeddings", key))
        self.put("embeddings", key, value)

    def set_captions(self, name: Name, texts: Sequence[str]) -> None:
        self.count("captions", len(texts) - len(self.captions(name)))
        if texts:
            self.put("captions", codec.name_key(*name), json.dumps(list(texts)).encode())
        else:
            self.delete("captions", codec.name_key(*name))

    def _name(self, photo: StoredPhoto) -> None:
        self.put("names", codec.name_key(photo.root, photo.path, photo.number), codec.encode_name(photo.id, photo))

    def _unname(self, photo: StoredPhoto) -> bool:
        """False if another photo has taken the name, as in a mirror that has received half of a swap."""
        key = codec.name_key(photo.root, photo.path, photo.number)
        return (self.get("names", key) or b"").startswith(codec.number_key(photo.id)) and self.delete("names", key)


def edit(database: Database, work: Callable[[Editor], Result]) -> Result:
    return database.write(lambda transaction: work(Editor(transaction, database.tables)))
