"""Checking a collection's records, and what is published from them."""

import json
from collections import Counter
from dataclasses import asdict, dataclass, field
from itertools import islice

from store.collection import Collection
from store.errors import NotFoundError, WordpatchError
from store.index.base import load_backend
from store.lmdb import codec
from store.lmdb.database import Transaction
from store.parts import REPAIR, verified_folder
from store.progress import Progress, silent
from store.writer import Writer

_PHOTOS_PER_READ = 64


@dataclass
class Findings:
    """`records` needs the user, `derived` can be rebuilt, and a missing photo only loses its crops."""

    records: list[str] = field(default_factory=list)
    derived: list[str] = field(default_factory=list)
    missing_photos: list[str] = field(default_factory=list)

    @property
    def ok(self) -> bool:
        return not (self.records or self.derived)


def verify(writer: Writer, progress: Progress = silent) -> Findings:
    """Takes the writer, so that nothing changes while it counts."""
    collection, findings = writer.collection, Findings()
    counted = _verify_records(collection, findings, progress)
    for name, recorded in asdict(collection.counts()).items():
        if counted[name] != recorded and not findings.records:
            findings.records.append(f"The records count {recorded} {name} but hold {counted[name]}. Restore a backup.")
    if publication := collection.manifest.publication:
        try:
            collection.space.require(publication.index.space, "The index", REPAIR)
            for part in publication.parts:
                verified_folder(collection, part, checksums=True)
            if not findings.records:
                problems = load_backend(publication.index.backend).verify(collection, publication.index)
                findings.derived += [f"{problem} {REPAIR}" for problem in problems]
        except WordpatchError as error:
            findings.derived.append(str(error))
    return findings


def _verify_records(collection: Collection, findings: Findings, progress: Progress) -> Counter[str]:
    tables, total = collection.database.tables, collection.counts().photos
    counted: Counter[str] = Counter()
    start = b""

    def read(txn: Transaction) -> list[tuple[bytes, bytes, bytes, bytes]]:
        cursor = txn.cursor(db=tables["photos"])
        rows = islice(cursor, _PHOTOS_PER_READ) if cursor.set_range(start) else ()
        return [
            (key, record, txn.get(key, b"", db=tables["boxes"]), txn.get(key, b"", db=tables["features"]))
            for key, record in rows
        ]

    while rows := collection.database.read(read):
        for key, record, boxes, features in rows:
            try:
                photo = codec.decode_photo(key, record)
                counted.update(photos=1, regions=len(photo.labels), captions=len(collection.captions(photo)))
                named = collection.find(photo.root, photo.path)
            except (json.JSONDecodeError, UnicodeDecodeError, KeyError, TypeError):
                findings.records.append(f"The record of photo {codec.key_number(key)} is unreadable. Restore a backup.")
                continue
            if codec.checksum(boxes, features) != photo.checksum or named != photo:
                findings.records.append(
                    f"The regions of {photo.root}/{photo.path} are damaged. Remove the photo and add it again."
                )
            try:
                if photo.file:
                    collection.photo_file(photo)
            except NotFoundError:
                findings.missing_photos.append(f"{photo.root}/{photo.path}")
        start = rows[-1][0] + b"\0"
        progress("Checking records", counted["photos"], total)
    return counted
