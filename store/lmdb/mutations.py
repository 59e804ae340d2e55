"""Adding, removing and updating photos within a writer's transaction, with the log entries that each calls for."""

import json
from collections.abc import Sequence
from typing import NamedTuple

from store.changes import Change
from store.errors import NotFoundError
from store.lmdb import codec, copies
from store.lmdb.editing import Editor
from store.records import Name, Photo, Regions, StoredPhoto


class Entry(NamedTuple):
    """A photo that is ready to be stored."""

    photo: Photo
    regions: Regions
    replaces: Name
    captions: Sequence[str] | None
    values: tuple[bytes, bytes, bytes]
    embeddings: dict[str, bytes]


def put(editor: Editor, entry: Entry) -> tuple[StoredPhoto, StoredPhoto | None]:
    """The photo as it is stored, and the one that it replaces."""
    name, texts, (record, *arrays) = (entry.photo.root, entry.photo.path), entry.captions, entry.values
    if old := editor.photo_named(name) or editor.photo_named(entry.replaces):
        texts = editor.captions((old.root, old.path)) if texts is None else texts
        remove(editor, old)
        if old.origin:
            record = codec.encode_record(json.loads(record) | {"origin": old.origin})
    copies.skip_ids_if_copy(editor)
    photo_id = editor.count("next_id", max(len(entry.regions), 1))  # A photo without regions needs an id too.
    stored = editor.add_photo(photo_id, (record, *arrays), entry.embeddings)
    editor.set_taken(photo_id, entry.photo.taken)
    if texts is not None:
        editor.set_captions(name, list(dict.fromkeys(texts)))
    return stored, old


def remove(editor: Editor, photo: StoredPhoto) -> None:
    editor.set_captions((photo.root, photo.path), [])
    editor.delete_photo(photo)
    editor.log(Change("removed", photo.patch_ids))


def update(photos: Sequence[StoredPhoto], fields: Sequence[str], editor: Editor) -> None:
    """Take those fields, and the date, from `photos`."""
    records = {}
    for photo in photos:
        if (old := editor.photo(photo.id)) is None:
            raise NotFoundError(f"{photo.root}/{photo.path} is no longer in the collection.")
        record = json.loads(editor.get("photos", codec.number_key(photo.id)) or b"")
        record |= {name: getattr(photo, name) for name in fields}
        if (record["root"], record["path"]) != (old.root, old.path):
            record["origin"] = old.identity
            editor.log(Change("moved", old.patch_ids))
        if photo.taken != old.taken:
            editor.set_taken(photo.id, photo.taken)
            editor.log(Change("dated", old.patch_ids))
        records[photo.id] = codec.encode_record(record)
    editor.set_records(records)
