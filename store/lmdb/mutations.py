"""Adding, removing and updating photos within a writer's transaction, with the log entries that each calls for."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from store.changes import Change
from store.errors import NotFoundError
from store.lmdb import codec, concepts, copies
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


def put_in_order(editor: Editor, entry: Entry) -> tuple[StoredPhoto, list[StoredPhoto]]:
    """As `put`. A video's frames come in order, so those that are stored after this one's place are replaced too."""
    name, number = (entry.photo.root, entry.photo.path), entry.photo.number
    if number:
        if (before := editor.photo_named(name, number - 1)) is None:
            raise NotFoundError(f"{'/'.join(name)} is no longer in the collection.")
        record, boxes, features = entry.values
        if before.origin:
            record = codec.encode_record(json.loads(record) | {"origin": before.origin})
        entry = entry._replace(values=(record, boxes, features))
    later = list(editor.photos_named(name if editor.photo_named(name) else entry.replaces, number + 1))
    for frame in later:
        remove(editor, frame)
    stored, old = put(editor, entry)
    return stored, [old, *later] if old else later


def put(editor: Editor, entry: Entry) -> tuple[StoredPhoto, StoredPhoto | None]:
    """The photo as it is stored, and the one that it replaces."""
    name, texts, (record, *arrays) = (entry.photo.root, entry.photo.path), entry.captions, entry.values
    if old := editor.photo_named(name, entry.photo.number) or editor.photo_named(entry.replaces, entry.photo.number):
        texts = editor.captions((old.root, old.path)) if texts is None else texts
        old_boxes = codec.decode_boxes(editor.get("boxes", codec.number_key(old.id)) or b"")
        remove(editor, old)
        if old.origin:
            record = codec.encode_record(json.loads(record) | {"origin": old.origin})
    copies.skip_ids_if_copy(editor)
    photo_id = editor.count("next_id", max(len(entry.regions), 1))  # A photo without regions needs an id too.
    stored = editor.add_photo(photo_id, (record, *arrays), entry.embeddings)
    editor.set_taken(photo_id, entry.photo.taken)
    concepts.follow(editor, stored)
    if old:
        concepts.inherit(editor, old, old_boxes, stored, codec.decode_boxes(arrays[0]))
    if texts is not None:
        editor.set_captions(name, list(dict.fromkeys(texts)))
    return stored, old


def remove(editor: Editor, photo: StoredPhoto) -> None:
    if not photo.number:
        editor.set_captions((photo.root, photo.path), [])
    editor.delete_photo(photo)
    editor.log(Change("removed", photo.patch_ids))


def update(photos: Sequence[StoredPhoto], fields: Sequence[str], editor: Editor) -> None:
    """Take those fields, and the date, from `photos`. A video's first frame passes them on to the others."""
    records = {}
    for photo, old in _with_stored(editor, photos):
        record = json.loads(editor.get("photos", codec.number_key(old.id)) or b"")
        record |= {name: getattr(photo, name) for name in fields}
        if (record["root"], record["path"]) != (old.root, old.path):
            record["origin"] = old.identity
            editor.log(Change("moved", old.patch_ids))
        if photo.taken != old.taken:
            editor.set_taken(old.id, photo.taken)
            editor.log(Change("dated", old.patch_ids))
        records[old.id] = codec.encode_record(record)
    editor.set_records(records)


def _with_stored(editor: Editor, photos: Sequence[StoredPhoto]) -> Iterator[tuple[StoredPhoto, StoredPhoto]]:
    for photo in photos:
        if (old := editor.photo(photo.id)) is None:
            raise NotFoundError(f"{photo.root}/{photo.path} is no longer in the collection.")
        if not old.frame:
            yield photo, old
        elif not old.number:
            for frame in editor.photos_named((old.root, old.path)):
                yield replace(photo, width=frame.width, height=frame.height), frame
