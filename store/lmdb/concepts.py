"""The tables of concepts and of judged photos, within one transaction."""

import hashlib
import json
import threading
import zlib
from base64 import b64decode, b64encode
from collections.abc import Iterator
from dataclasses import asdict, replace
from typing import Any

import numpy as np
from cachetools import LRUCache, cached

from store.concepts import Concept, ConceptSet, JudgedPhoto, Verdict, folded, picture_key
from store.errors import DamagedError
from store.lmdb import codec
from store.lmdb.editing import Editor
from store.lmdb.tables import Row, Tables
from store.records import Floats, StoredPhoto

SETS, JUDGED = "concepts", "judged"
_SET_KEY_BYTES = 16
_CACHED_BYTES = 64 << 20
_SAME_PLACE = 0.5  # In pixels. Two runs of a detector on the same pixels differ by far less.


def _size(judged: JudgedPhoto) -> int:
    return 500 + 300 * len(judged.verdicts) + 3 * sum(map(len, judged.carried.values()))


def sets(tables: Tables) -> list[ConceptSet]:
    """In order of name."""
    return sorted((_decode_set(value) for _, value in tables.rows(SETS)), key=lambda each: folded(each.name))


def rows_of(tables: Tables, name: str) -> list[Row]:
    return list(tables.rows_under(JUDGED, _set_key(name)))


def judged_photo(tables: Tables, name: str, key: str) -> JudgedPhoto:
    value = tables.get(JUDGED, stored := _set_key(name) + bytes.fromhex(key))
    return JudgedPhoto(key) if value is None else decode_judged((stored, value))


@cached(LRUCache(_CACHED_BYTES, _size), key=lambda row: row, lock=threading.Lock())
def decode_judged(row: Row) -> JudgedPhoto:
    """Remembered, since a review reads all its photos again after each mark."""
    key, value = row
    try:
        record = _checked(value)
        verdicts = tuple(Verdict(concept, tuple(box), right) for concept, box, right in record["verdicts"])
        carried = {name: b64decode(text) for name, text in record["carried"].items()}
        return JudgedPhoto(
            key[_SET_KEY_BYTES:].hex(), tuple(record["photos"]), verdicts, tuple(record["done"]), carried
        )
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        raise DamagedError("A concept's examples are unreadable. Restore a backup.") from error


def require_readable(tables: Tables) -> None:
    sets(tables)
    for row in tables.rows(JUDGED):
        decode_judged(row)


class ConceptEditor:
    """Sets are named in any letter case."""

    def __init__(self, editor: Editor) -> None:
        self._editor = editor

    def sets(self) -> list[ConceptSet]:
        return sets(self._editor)

    def photo(self, photo_id: int) -> StoredPhoto | None:
        return self._editor.photo(photo_id)

    def judged(self, name: str) -> list[JudgedPhoto]:
        return [decode_judged(row) for row in rows_of(self._editor, name)]

    def judged_photo(self, name: str, key: str) -> JudgedPhoto:
        return judged_photo(self._editor, name, key)

    def put_set(self, concepts: ConceptSet) -> None:
        self._editor.put(SETS, _set_key(concepts.name), _encoded(asdict(concepts)))

    def delete_set(self, name: str) -> None:
        self._editor.delete(SETS, _set_key(name))
        for key, _ in rows_of(self._editor, name):
            self._editor.delete(JUDGED, key)

    def put_judged(self, name: str, judged: JudgedPhoto) -> None:
        _put(self._editor, _set_key(name), judged)


def follow(editor: Editor, photo: StoredPhoto) -> None:
    """A picture that was judged has been stored again, so its verdicts learn the new id."""
    for set_key, judged in _judgements_of(editor, photo):
        live = [each for each in judged.photos if editor.has("photos", codec.number_key(each))]
        _put(editor, set_key, replace(judged, photos=(*live, photo.id)))


def inherit(editor: Editor, old: StoredPhoto, old_boxes: Floats, new: StoredPhoto, new_boxes: Floats) -> None:
    """An edit of a file's metadata changes its bytes. The same regions show that it is still the same picture."""
    if picture_key(old) == picture_key(new) or old_boxes.shape != new_boxes.shape or not len(new_boxes):
        return
    if np.abs(old_boxes - new_boxes).max() < _SAME_PLACE:
        for set_key, judged in _judgements_of(editor, old):
            if not editor.has(JUDGED, set_key + bytes.fromhex(picture_key(new))):
                _put(editor, set_key, replace(judged, key=picture_key(new), photos=(new.id,)))
            if judged.photos == (old.id,):
                _put(editor, set_key, JudgedPhoto(judged.key))


def forget(editor: Editor, photo: StoredPhoto) -> None:
    for set_key, judged in _judgements_of(editor, photo):
        _put(editor, set_key, JudgedPhoto(judged.key))


def _judgements_of(editor: Editor, photo: StoredPhoto) -> Iterator[tuple[bytes, JudgedPhoto]]:
    for set_key in [key for key, _ in editor.rows(SETS)]:
        if value := editor.get(JUDGED, key := set_key + bytes.fromhex(picture_key(photo))):
            yield set_key, decode_judged((key, value))


def _put(editor: Editor, set_key: bytes, judged: JudgedPhoto) -> None:
    key = set_key + bytes.fromhex(judged.key)
    if not judged:
        editor.delete(JUDGED, key)
        return
    carried = {name: b64encode(content).decode() for name, content in judged.carried.items()}
    record = {"photos": judged.photos, "verdicts": judged.verdicts, "done": judged.done, "carried": carried}
    editor.put(JUDGED, key, _encoded(record))


def _decode_set(value: bytes) -> ConceptSet:
    try:
        record = _checked(value)
        record["concepts"] = tuple(Concept(**each) for each in record["concepts"])
        return ConceptSet(**record)
    except (ValueError, KeyError, TypeError) as error:
        raise DamagedError("The list of concepts is unreadable. Restore a backup.") from error


def _encoded(record: dict[str, Any]) -> bytes:
    """A CRC-32 in 8 bytes, and then JSON."""
    content = codec.encode_record(record)
    return codec.number_key(zlib.crc32(content)) + content


def _checked(value: bytes) -> dict[str, Any]:
    if codec.key_number(value) != zlib.crc32(value[8:]):
        raise ValueError("the checksum differs")
    return dict(json.loads(value[8:]))


def _set_key(name: str) -> bytes:
    return hashlib.blake2b(folded(name).encode(errors="replace"), digest_size=_SET_KEY_BYTES).digest()
