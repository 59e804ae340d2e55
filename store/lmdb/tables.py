"""Reading the tables within one transaction."""

from collections.abc import Callable, Iterator, Mapping
from itertools import count, takewhile
from typing import Any, TypeVar

from store.changes import Change, Revision
from store.errors import DamagedError
from store.lmdb import codec
from store.lmdb.database import CHANGE_LOG, Database, Transaction
from store.records import Exclusion, Name, StoredPhoto

Result = TypeVar("Result")
Row = tuple[bytes, bytes]
PHOTO_TABLES = ("photos", "boxes", "features")
EMBEDDED = "embedded:"
"""Starts the name of the counter of the photos that have an embedding."""


class Tables:
    """A table that has not been made yet reads as empty."""

    def __init__(self, transaction: Transaction, handles: Mapping[str, Any]) -> None:
        self._transaction, self._handles = transaction, handles

    def get(self, table: str, key: bytes) -> bytes | None:
        return self._transaction.get(key, db=self._handles[table]) if table in self._handles else None

    def has(self, table: str, key: bytes) -> bool:
        return table in self._handles and self._transaction.cursor(db=self._handles[table]).set_key(key)

    def size(self, table: str) -> int:
        return self._transaction.stat(self._handles[table])["entries"] if table in self._handles else 0

    def rows(self, table: str, start: bytes = b"") -> Iterator[Row]:
        if table in self._handles and (cursor := self._transaction.cursor(db=self._handles[table])).set_range(start):
            return iter(cursor)
        return iter(())

    def rows_under(self, table: str, prefix: bytes) -> Iterator[Row]:
        return takewhile(lambda row: row[0].startswith(prefix), self.rows(table, prefix))

    def row_before(self, table: str, key: bytes) -> Row | None:
        if table not in self._handles:
            return None
        cursor = self._transaction.cursor(db=self._handles[table])
        return cursor.item() if (cursor.prev() if cursor.set_range(key) else cursor.last()) else None

    def counter(self, name: str) -> int:
        """In format 2, a space and a remark may follow the number."""
        return int((self.get("counters", name.encode()) or b"0").partition(b" ")[0])

    def revision(self) -> Revision:
        return Revision(self.counter("next_id"), self.counter(CHANGE_LOG))

    def changes(self, start: int, stop: int) -> list[Change]:
        values = [self.get(CHANGE_LOG, codec.number_key(number)) for number in range(start, stop)]
        if not all(values):
            raise DamagedError("The records are older than what was made from them. Run: wordpatch check --repair")
        return [codec.decode_change(value) for value in values if value]

    def decode_photo(self, key: bytes, record: bytes) -> StoredPhoto:
        return codec.decode_photo(key, record, self.get("dates", key))

    def photo(self, photo_id: int) -> StoredPhoto | None:
        key = codec.number_key(photo_id)
        return self.decode_photo(key, record) if (record := self.get("photos", key)) else None

    def photo_named(self, name: Name, number: int = 0) -> StoredPhoto | None:
        """The name must be in the Unicode form in which it was stored."""
        entry = self.get("names", codec.name_key(*name, number))
        return self.photo(codec.key_number(entry)) if entry else None

    def photos_named(self, name: Name, start: int = 0) -> Iterator[StoredPhoto]:
        """The one photo, or a video's frames from that number on."""
        return (each for each in takewhile(bool, (self.photo_named(name, number) for number in count(start))) if each)

    def last_named(self, name: Name) -> StoredPhoto | None:
        key = codec.name_key(*name)
        row = self.row_before("names", key + b"\xff")
        return self.photo(codec.key_number(row[1])) if row and row[0].startswith(key) else None

    def captions(self, name: Name) -> list[str]:
        return codec.decode_captions(self.get("captions", codec.name_key(*name)) or b"[]")

    def exclusions(self) -> list[Exclusion]:
        return [codec.decode_exclusion(*row) for row in self.rows("excluded")]

    def embedding_names(self) -> list[str]:
        return [key.decode().removeprefix(EMBEDDED) for key, _ in self.rows_under("counters", EMBEDDED.encode())]

    def embeddings(self, photo_id: int) -> dict[str, bytes]:
        values = {name: self.get("embeddings", codec.embedding_key(name, photo_id)) for name in self.embedding_names()}
        return {name: value for name, value in values.items() if value is not None}


def read(database: Database, work: Callable[[Tables], Result]) -> Result:
    return database.read(lambda transaction: work(Tables(transaction, database.tables)))
