"""What a primary tells its mirrors. Every answer is plain JSON, or a file.

New photos and removals are numbered, so a mirror asks for those past its own. Captions and amended records
are not, so it compares them page by page, by digest.
"""

import hashlib
from base64 import b64encode
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import Any

from store.collection import Collection
from store.errors import NotFoundError
from store.lmdb import codec
from store.lmdb.database import Database, Transaction
from store.manifest import MANIFEST
from store.mirror.state import home_of
from store.parts import PUBLISHED
from store.writer import UPLOADS

FORMAT = 1
PHOTO_TABLES = ("photos", "boxes", "features")
ROWS_PER_PAGE = 2000
BYTES_PER_ANSWER = 16 << 20
REMOVALS_PER_ANSWER = 20_000

Answer = dict[str, Any]
Rows = list[tuple[bytes, bytes]]


def counter(txn: Transaction, database: Database, name: str) -> int:
    return int(txn.get(name.encode(), b"0", db=database.tables["counters"]))


def page_of(database: Database, table: str, start: bytes) -> Rows:
    return database.read(lambda txn: list(islice(rows_from(txn, database.tables[table], start), ROWS_PER_PAGE)))


def rows_from(txn: Transaction, table: object, start: bytes) -> Iterator[tuple[bytes, bytes]]:
    cursor = txn.cursor(db=table)
    return iter(cursor) if cursor.set_range(start) else iter(())


def digest_of(rows: Rows) -> str:
    return hashlib.sha256(
        b"".join(b"%d %d %b%b" % (len(key), len(value), key, value) for key, value in rows)
    ).hexdigest()


def kept_inside(root: str, roots: dict[str, str | None]) -> Path | None:
    """The folder of a root whose pictures lie in the collection's own, and so travel with it."""
    folder = UPLOADS if root == UPLOADS else roots.get(root)
    return Path(folder) if folder and not Path(folder).is_absolute() else None


class Source:
    def __init__(self, collection: Collection) -> None:
        self._collection, self._database = collection, collection.database

    def state(self) -> Answer:
        """`version` changes with every write to the records."""
        directory = self._collection.directory
        return {
            "format": FORMAT,
            "home": home_of(directory),
            "manifest": (directory / MANIFEST).read_text(),
            "version": self._database.read(lambda txn: txn.id()),
        }

    def changes(self, next_id: int, removals: int) -> Answer:
        """What follows that revision, and the revision that it leads to.

        Removals come first, so that a photo never arrives before the one that it replaced has gone.
        """
        tables = self._database.tables

        def work(txn: Transaction) -> Answer:
            last_id, last_removal = (counter(txn, self._database, name) for name in ("next_id", "removals"))
            reached = min(last_removal, removals + REMOVALS_PER_ANSWER)
            removed = [txn.get(codec.number_key(n), db=tables["removals"]).hex() for n in range(removals, reached)]
            photos, size, following = [], 0, last_id
            for key, _ in rows_from(txn, tables["photos"], codec.number_key(next_id)):
                if size >= BYTES_PER_ANSWER or reached < last_removal:
                    following = codec.key_number(key)
                    break
                values = [txn.get(key, db=tables[name]) for name in PHOTO_TABLES]
                photos.append([b64encode(value).decode() for value in (key, *values)])
                size += sum(map(len, values))
            more = (following, reached) != (last_id, last_removal)
            return {"removed": removed, "photos": photos, "next_id": following, "removals": reached, "more": more}

        return self._database.read(work)

    def page(self, table: str, start: str, digest: str) -> Answer:
        """The rows from a key on, or none if the mirror's have the same digest."""
        if table not in ("photos", "captions"):
            raise NotFoundError(f"There is no table '{table}' to compare.")
        rows = page_of(self._database, table, bytes.fromhex(start))
        if digest_of(rows) == digest:
            return {"rows": None}
        return {"rows": [[b64encode(part).decode() for part in row] for row in rows]}

    def published_file(self, part: str, name: str) -> Path:
        publication = self._collection.manifest.publication
        if not publication or not any(part == known.name and name in known.files for known in publication.parts):
            raise NotFoundError(f"{part}/{name} is no longer published.")
        return self._collection.directory / PUBLISHED / part / name

    def picture(self, photo_id: int) -> Path:
        photo = next(self._collection.photos(photo_id, photo_id + 1), None)
        if photo is None or not kept_inside(photo.root, self._collection.manifest.roots):
            raise NotFoundError(f"The collection's folder holds no picture of photo {photo_id}.")
        return self._collection.photo_file(photo)
