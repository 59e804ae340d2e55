"""Checking a collection's records, and what is published from them."""

from collections import Counter
from dataclasses import dataclass, field
from functools import partial
from itertools import islice
from pathlib import Path

from store.collection import Collection
from store.errors import DamagedError, InvalidInputError, NewerFormatError, WordpatchError
from store.index import verify_index
from store.lmdb import codec, concepts
from store.lmdb.database import CHANGE_LOG
from store.lmdb.environment import crashes_on_opening, unreadable
from store.lmdb.tables import EMBEDDED, Tables
from store.parts import REPAIR, verified_folder
from store.progress import Progress, silent
from store.reader import PHOTOS_PER_READ, RECORDS, Counts
from store.records import StoredPhoto


@dataclass
class Findings:
    """`records` needs the user, `derived` can be rebuilt, and a missing photo only loses its crops."""

    records: list[str] = field(default_factory=list)
    derived: list[str] = field(default_factory=list)
    missing_photos: list[str] = field(default_factory=list)

    @property
    def ok(self) -> bool:
        return not (self.records or self.derived)


def open_maybe_damaged(directory: str | Path) -> Collection:
    """For `check` and `backup`, which must survive any damage. It costs a process, so other commands do without."""
    if crashes_on_opening(Path(directory, RECORDS)):
        raise unreadable("the list of tables is damaged")
    return Collection(directory)


def verify_published(collection: Collection) -> list[str]:
    """Each fault of the probe's files and of the index. Raises NewerFormatError for an index that is only newer."""
    if (publication := collection.manifest.publication) is None:
        return []
    try:
        collection.space.require(publication.index.space, "The index", REPAIR)
        for part in publication.parts:
            verified_folder(collection, part, checksums=True)
        return [f"{problem} {REPAIR}" for problem in verify_index(collection, publication.index)]
    except NewerFormatError:
        raise
    except WordpatchError as error:
        return [str(error)]


def verify_records(collection: Collection, progress: Progress = silent) -> list[str]:
    """Each way in which the records are damaged. Nothing may write to them meanwhile."""
    try:
        collection.database.require_sound_pages()
    except DamagedError as error:
        return [str(error)]
    check = _RecordCheck(collection)
    total, start = collection.counts().photos, b""
    with collection.database.reading_ahead():
        while start := collection.read(partial(check.photos_from, start)):
            progress("Checking records", check.counted["photos"], total)
        return check.problems or collection.read(check.totals) or collection.read(_unreadable_lists)


def _unreadable_lists(tables: Tables) -> list[str]:
    problems = []
    for read in (Tables.exclusions, concepts.require_readable):
        try:
            read(tables)
        except DamagedError as error:
            problems.append(str(error))
    if not all(codec.change_is_sound(value) for _, value in tables.rows(CHANGE_LOG)):
        problems.append("The log of changes is unreadable. Restore a backup.")
    return problems


class _RecordCheck:
    def __init__(self, collection: Collection) -> None:
        self._spaces = collection.manifest.embeddings
        self.problems: list[str] = []
        self.counted: Counter[str] = Counter()

    def photos_from(self, start: bytes, tables: Tables) -> bytes:
        """Check some photos, and return the key to go on from, which is empty at the end."""
        rows = list(islice(tables.rows("photos", start), PHOTOS_PER_READ))
        for key, record in rows:
            try:
                self._check(tables, tables.decode_photo(key, record))
            except (DamagedError, InvalidInputError, ValueError, TypeError):
                self.problems.append(f"The record of photo {codec.key_number(key)} is unreadable. Restore a backup.")
        return rows[-1][0] + b"\0" if rows else b""

    def _check(self, tables: Tables, photo: StoredPhoto) -> None:
        key, name, regions = codec.number_key(photo.id), (photo.root, photo.path), len(photo.labels)
        photo.validate()
        boxes, features = (tables.get(table, key) or b"" for table in ("boxes", "features"))
        embeddings = tables.embeddings(photo.id)
        self.counted.update(photos=1, regions=regions, frames=bool(photo.frame))
        if not photo.number:
            self.counted.update(captions=len(tables.captions(name)), videos=bool(photo.frame))
        self.counted.update(EMBEDDED + each for each in embeddings)
        damaged = [
            f"'{each}' embeddings"
            for each, value in embeddings.items()
            if not codec.embedding_is_sound(value)
            or (each in self._spaces and len(value) != codec.embedding_bytes(regions, self._spaces[each].width))
        ]
        if codec.checksum(boxes, features) != photo.checksum or len(boxes) != regions * codec.BOX_BYTES:
            damaged = ["regions"]
        if tables.get("names", codec.name_key(*name, photo.number)) != codec.encode_name(photo.id, photo):
            self.problems.append(f"The name of photo {photo.id}, {'/'.join(name)}, is damaged. Restore a backup.")
        for what in damaged:
            self.problems.append(f"The {what} of {'/'.join(name)} are damaged. Remove the photo and add it again.")

    def totals(self, tables: Tables) -> list[str]:
        counters = [*Counts.__dataclass_fields__, *(EMBEDDED + name for name in tables.embedding_names())]
        expected = [(name, tables.counter(name), self.counted[name]) for name in counters]
        expected += [(table, self.counted["photos"], tables.size(table)) for table in ("names", "boxes", "features")]
        expected.append(("changes", tables.revision().changes, tables.size(CHANGE_LOG)))
        return [
            f"The records count {counted} {name} but hold {held}. Restore a backup."
            for name, counted, held in expected
            if counted != held
        ]
