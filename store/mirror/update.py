"""A primary's answers, decoded and applied to a mirror's records under the primary's own ids."""

import json
from base64 import b64decode
from itertools import takewhile

from store.changes import Revision
from store.errors import DamagedError
from store.lmdb import codec
from store.lmdb.editing import Editor
from store.lmdb.tables import Row, Tables
from store.mirror.source import Answer
from store.records import StoredPhoto

START_AGAIN = "Make a new mirror in an empty folder."


def progress_of(tables: Tables) -> tuple[Revision, tuple[int, str] | None]:
    """How far the mirror has got, and the position and token of the last lineage entry that it holds."""
    revision = tables.revision()
    if revision.position != tables.counter("mirrored"):
        raise DamagedError(f"Photos were added to this mirror, changed or removed directly. {START_AGAIN}")
    row = tables.row_before("lineage", codec.number_key(revision.position))
    return revision, (codec.key_number(row[0]), row[1].hex()) if row else None


class Update:
    """One answer of `Source.changes`."""

    def __init__(self, answer: Answer) -> None:
        self.reached = Revision(answer["next_id"], answer["removals"])
        self.log = [codec.decode_change(bytes.fromhex(entry)) for entry in answer["removed"]]
        self.lineage: list[tuple[int, str]] = [(position, token) for position, token in answer["lineage"]]
        self._gained = {int(photo_id): values for photo_id, values in answer["gained"].items()}
        self._new = {codec.key_number(b64decode(key)): list(map(b64decode, rest)) for key, *rest in answer["photos"]}
        self._moved = {key: b64decode(values["record"]) for key, values in self._gained.items() if "record" in values}

    def arriving(self) -> list[StoredPhoto]:
        """New photos, and moved ones under their new names."""
        records = {photo_id: values[0] for photo_id, values in self._new.items()} | self._moved
        return [codec.decode_photo(codec.number_key(photo_id), record) for photo_id, record in records.items()]

    def apply(self, editor: Editor) -> list[StoredPhoto]:
        """Returns the photos that were removed or moved, as they were before."""
        gone = []
        for change in self.log:
            editor.log(change)
            if change.kind == "removed" and (photo := editor.photo(change.ids.start)):
                editor.delete_photo(photo)
                gone.append(photo)
        gone += filter(None, map(editor.photo, self._moved))
        editor.set_records(self._moved)
        for photo_id, (record, boxes, features) in self._new.items():
            photo = editor.add_photo(photo_id, (record, boxes, features), {})
            _require_sound(codec.checksum(boxes, features) == photo.checksum, photo_id)
        for photo_id, values in self._gained.items():
            if "taken" in values:
                editor.set_taken(photo_id, values["taken"])
            for name, text in values.get("embeddings", {}).items():
                _require_sound(codec.embedding_is_sound(embedding := b64decode(text)), photo_id)
                editor.set_embedding(photo_id, name, embedding)
        for position, token in self.lineage:
            editor.put("lineage", codec.number_key(position), bytes.fromhex(token))
        for name, value in (("next_id", self.reached.next_id), ("mirrored", self.reached.position)):
            editor.count(name, value - editor.counter(name))
        return gone


def amend_records(rows: list[Row], editor: Editor) -> None:
    """Take the primary's records of photos that are here already. A move is left to the log."""
    records = {}
    for key, record in rows:
        if (here := editor.get("photos", key)) not in (None, record):
            old, new = codec.decode_photo(key, here or b""), codec.decode_photo(key, record)
            if (old.identity, old.checksum) != (new.identity, new.checksum):
                raise DamagedError(f"The primary has other photos under the same ids. {START_AGAIN}")
            if (old.root, old.path) == (new.root, new.path):
                records[new.id] = record
    editor.set_records(records)


def replace_rows(table: str, start: bytes, stop: bytes | None, rows: list[Row], editor: Editor) -> None:
    old = list(takewhile(lambda row: stop is None or row[0] < stop, editor.rows(table, start)))
    for key, _ in old:
        editor.delete(table, key)
    for key, value in rows:
        editor.put(table, key, value)
    if table == "captions":
        before, after = (sum(len(json.loads(texts)) for _, texts in page) for page in (old, rows))
        editor.count("captions", after - before)


def _require_sound(sound: bool, photo_id: int) -> None:
    if not sound:
        raise DamagedError(f"Photo {photo_id} arrived damaged. On the primary, run: wordpatch check")
