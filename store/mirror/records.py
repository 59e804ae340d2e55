"""Writing a primary's answers into a mirror's LMDB, under the primary's own ids. Each is one transaction."""

import json
from collections.abc import Sequence
from itertools import takewhile

from store.collection import Revision
from store.errors import DamagedError
from store.lmdb import codec
from store.lmdb.database import Database, Transaction
from store.mirror.source import PHOTO_TABLES, Rows, counter, rows_from
from store.records import StoredPhoto

START_AGAIN = "Make a new mirror in an empty folder."


class MirrorRecords:
    def __init__(self, database: Database) -> None:
        self._database, self._tables = database, database.tables

    def revision(self) -> Revision:
        names = ("next_id", "removals", "mirrored")
        next_id, removals, mirrored = self._database.read(
            lambda txn: [counter(txn, self._database, name) for name in names]
        )
        if next_id + removals != mirrored:
            raise DamagedError(f"Photos were added to this mirror or removed from it directly. {START_AGAIN}")
        return Revision(next_id, removals)

    def apply(self, removed: Sequence[bytes], photos: Sequence[Sequence[bytes]], reached: Revision) -> None:
        """A photo is its key and its value in each of PHOTO_TABLES."""

        def work(txn: Transaction) -> None:
            for number, ids in enumerate(removed, reached.removals - len(removed)):
                txn.put(codec.number_key(number), ids, db=self._tables["removals"])
                record, *_ = [txn.pop(ids[:8], db=self._tables[name]) for name in PHOTO_TABLES]
                if record:
                    photo = codec.decode_photo(ids, record)
                    txn.delete(codec.name_key(photo.root, photo.path), db=self._tables["names"])
                    self._add(txn, photos=-1, regions=-len(photo.labels))
            for key, *values in photos:
                photo = codec.decode_photo(key, values[0])
                if codec.checksum(*values[1:]) != photo.checksum:
                    raise DamagedError(f"{photo.path} arrived damaged. On the primary, run: wordpatch check")
                for name, value in zip(PHOTO_TABLES, values, strict=True):
                    txn.put(key, value, append=True, db=self._tables[name])
                name_key = codec.name_key(photo.root, photo.path)
                txn.put(name_key, codec.encode_name(photo.id, photo), db=self._tables["names"])
                self._add(txn, photos=1, regions=len(photo.labels))
            self._set(txn, "next_id", reached.next_id)
            self._set(txn, "removals", reached.removals)
            self._set(txn, "mirrored", reached.next_id + reached.removals)

        self._database.write(work)

    def photos(self, keys: Sequence[bytes]) -> list[StoredPhoto]:
        records = self._database.read(lambda txn: [txn.get(key[:8], db=self._tables["photos"]) for key in keys])
        return [codec.decode_photo(key, record) for key, record in zip(keys, records, strict=True) if record]

    def amend(self, rows: Rows) -> None:
        """Take the primary's records of photos that are here already."""

        def work(txn: Transaction) -> None:
            for key, record in rows:
                if (old := txn.get(key, record, db=self._tables["photos"])) != record:
                    if any(json.loads(old)[name] != json.loads(record)[name] for name in ("root", "path", "checksum")):
                        raise DamagedError(f"The primary has other photos under the same ids. {START_AGAIN}")
                    txn.put(key, record, db=self._tables["photos"])

        self._database.write(work)

    def replace_captions(self, start: bytes, stop: bytes | None, rows: Rows) -> None:
        table = self._tables["captions"]

        def work(txn: Transaction) -> None:
            old = list(takewhile(lambda row: stop is None or row[0] < stop, rows_from(txn, table, start)))
            for key, _ in old:
                txn.delete(key, db=table)
            for key, texts in rows:
                txn.put(key, texts, db=table)
            before, after = (sum(len(json.loads(texts)) for _, texts in page) for page in (old, rows))
            self._add(txn, captions=after - before)

        self._database.write(work)

    def _add(self, txn: Transaction, **steps: int) -> None:
        for name, step in steps.items():
            self._set(txn, name, counter(txn, self._database, name) + step)

    def _set(self, txn: Transaction, name: str, value: int) -> None:
        txn.put(name.encode(), str(value).encode(), db=self._tables["counters"])
