"""What a primary tells its mirrors. Every answer is plain JSON, or a file.

New photos and logged changes are numbered, so a mirror asks for those past its own. Captions, exclusions, concepts
and amended records are not, so it compares them page by page, by digest.
"""

import hashlib
from base64 import b64encode
from itertools import islice, takewhile
from pathlib import Path
from typing import Any

from store.changes import Change, Revision
from store.collection import Collection
from store.errors import NotFoundError, UnavailableError
from store.lmdb import codec
from store.lmdb.database import CHANGE_LOG
from store.lmdb.tables import PHOTO_TABLES, Row, Tables
from store.manifest import MANIFEST
from store.mirror.state import home_of
from store.parts import PUBLISHED
from store.reader import UPLOADS
from store.roots import is_inside

FORMAT = 1  # Of the answers. A follower also refuses a collection whose manifest is too new for it.
COMPARED_TABLES = ("captions", "photos", "dates", "excluded", "judged", "concepts")
ROWS_PER_PAGE = 2000
BYTES_PER_ANSWER = 16 << 20
CHANGES_PER_ANSWER = 20_000

Answer = dict[str, Any]


def page_of(tables: Tables, table: str, start: bytes) -> list[Row]:
    return list(islice(tables.rows(table, start), ROWS_PER_PAGE))


def digest_of(rows: list[Row]) -> str:
    return hashlib.sha256(
        b"".join(b"%d %d %b%b" % (len(key), len(value), key, value) for key, value in rows)
    ).hexdigest()


def kept_inside(root: str, roots: dict[str, str | None]) -> Path | None:
    """The folder of a root whose pictures lie in the collection's own, and so travel with it."""
    folder = UPLOADS if root == UPLOADS else roots.get(root)
    return Path(folder) if folder and is_inside(folder) else None


class Source:
    """`format` is always that of the asking mirror's manifest."""

    def __init__(self, collection: Collection) -> None:
        self._collection = collection

    def state(self) -> Answer:
        """`version` changes with every write to the records."""
        directory = self._collection.directory
        self._collection.database.watch_file()
        return {
            "format": FORMAT,
            "home": home_of(directory),
            "manifest": (directory / MANIFEST).read_text(),
            "version": self._collection.last_write(),
            "compared": COMPARED_TABLES,
        }

    def changes(self, next_id: int, removals: int, lineage: int = 0, format: int = 1) -> Answer:
        """What follows that revision, the revision that it leads to, and the lineage from that position on."""
        answer = self._collection.read(lambda tables: _changes(tables, Revision(next_id, removals), lineage))
        self._require_readable(format)
        return answer

    def page(self, table: str, start: str, digest: str, format: int = 1) -> Answer:
        """The rows from a key on, or none if the mirror's have the same digest."""
        if table not in COMPARED_TABLES:
            raise NotFoundError(f"There is no table '{table}' to compare.")
        rows = self._collection.read(lambda tables: page_of(tables, table, bytes.fromhex(start)))
        self._require_readable(format)
        return {"rows": None if digest_of(rows) == digest else [list(map(_text, row)) for row in rows]}

    def _require_readable(self, format: int) -> None:
        """Called after reading: the manifest changes format before the records do."""
        if self._collection.manifest.format > format:
            raise UnavailableError("The collection has moved to a newer format since the mirror read its manifest.")

    def published_file(self, part: str, name: str) -> Path:
        publication = self._collection.manifest.publication
        if not publication or not any(part == known.name and name in known.files for known in publication.parts):
            raise NotFoundError(f"{part}/{name} is no longer published.")
        return self._collection.directory / PUBLISHED / part / name

    def picture(self, photo_id: int) -> Path:
        photo = self._collection.photo(photo_id)
        inside = photo and kept_inside(photo.root, self._collection.manifest.roots)
        if not (photo and inside and (file := self._collection.local_file(photo))):
            raise NotFoundError(f"The collection's folder holds no picture of photo {photo_id}.")
        return file


def _changes(tables: Tables, since: Revision, lineage_start: int) -> Answer:
    """The log comes first, so that a photo never arrives before the one that it replaced has gone."""
    now, log, photos, size = tables.revision(), [], [], 0
    gained: dict[int, dict[str, Any]] = {}
    for _, entry in islice(tables.rows(CHANGE_LOG, codec.number_key(since.changes)), CHANGES_PER_ANSWER):
        if size >= BYTES_PER_ANSWER:
            break
        log.append(entry.hex())
        if (change := codec.decode_change(entry)).ids.start < since.next_id:
            size += _describe_change(tables, change, gained)
    changes, next_id = min(since.changes + len(log), now.changes), now.next_id
    for key, _ in tables.rows("photos", codec.number_key(since.next_id)):
        photo_id = codec.key_number(key)
        if size >= BYTES_PER_ANSWER or changes < now.changes:
            next_id = photo_id
            break
        values, embeddings = [tables.get(name, key) or b"" for name in PHOTO_TABLES], tables.embeddings(photo_id)
        photos.append(list(map(_text, (key, *values))))
        gained[photo_id] = {
            "taken": (tables.get("dates", key) or b"").decode(),
            "embeddings": {name: _text(value) for name, value in embeddings.items()},
        }
        size += sum(map(len, (*values, *embeddings.values())))
    reached = Revision(next_id, changes)
    tokens = tables.rows("lineage", codec.number_key(lineage_start))
    lineage = takewhile(lambda row: codec.key_number(row[0]) < reached.position, tokens)
    return {
        "removed": log,
        "photos": photos,
        "gained": gained,
        "lineage": [[codec.key_number(key), token.hex()] for key, token in lineage],
        "next_id": reached.next_id,
        "removals": reached.changes,
        "more": reached != now,
    }


def _describe_change(tables: Tables, change: Change, gained: dict[int, dict[str, Any]]) -> int:
    """Add the changed value as it is now, unless the photo has gone since. Returns its size."""
    photo_id, key = change.ids.start, codec.number_key(change.ids.start)
    if change.kind == "removed" or (record := tables.get("photos", key)) is None:
        return 0
    values = gained.setdefault(photo_id, {})
    if change.kind == "attached":
        embedding = tables.get("embeddings", codec.embedding_key(change.name, photo_id)) or b""
        values.setdefault("embeddings", {})[change.name] = _text(embedding)
        return len(embedding)
    values |= {"record": _text(record)} if change.kind == "moved" else {}
    values["taken"] = (tables.get("dates", key) or b"").decode()
    return len(record)


def _text(value: bytes) -> str:
    return b64encode(value).decode()
