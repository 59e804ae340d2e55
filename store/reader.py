"""Reading a collection. Any number of threads and processes may do so while one writes."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import TypeVar

from store.changes import Change, Revision
from store.checked_ids import number_in, require_same_patch
from store.concepts import ConceptSet, JudgedPhoto
from store.errors import InvalidInputError, NotFoundError
from store.files import find_file, is_url
from store.lmdb import codec, concepts, copies
from store.lmdb.database import Database
from store.lmdb.spellings import Spellings
from store.lmdb.tables import EMBEDDED, Tables, read
from store.manifest import MANIFEST, Manifest
from store.records import Embedding, Exclusion, Floats, Patch, Photo, Regions, StoredPhoto

RECORDS = "records"
UPLOADS = "uploads"
PHOTOS_PER_READ = 64  # Short transactions let LMDB reuse pages and grow its map.

Result = TypeVar("Result")


@dataclass(frozen=True)
class Counts:
    """The `frames` of the `videos` are among the `photos`."""

    photos: int
    regions: int
    captions: int
    videos: int = 0
    frames: int = 0

    @property
    def files(self) -> int:
        return self.photos - self.frames + self.videos


class Reader:
    """The reading half of `Collection`. Names match in any Unicode form."""

    database: Database

    def __init__(self, directory: Path) -> None:
        self.directory = directory.absolute()
        self._parsed: tuple[bytes, Manifest] | None = None
        self._spellings = Spellings()
        self.space = self.manifest.space

    @property
    def manifest(self) -> Manifest:
        """As it is on disk now. The object stays the same until the file changes."""
        path = self.directory / MANIFEST
        content, parsed = path.read_bytes(), self._parsed
        if parsed is None or parsed[0] != content:
            parsed = self._parsed = (content, Manifest.parse(content, path))
        return parsed[1]

    def read(self, work: Callable[[Tables], Result]) -> Result:
        """Run `work` on one snapshot of the records. For the store's own modules."""
        return read(self.database, work)

    def counts(self) -> Counts:
        self.database.watch_file()
        return self.read(lambda tables: Counts(*map(tables.counter, Counts.__dataclass_fields__)))

    def revision(self) -> Revision:
        self.database.watch_file()
        return self.read(Tables.revision)

    def last_write(self) -> int:
        """A number that changes with every write to the records, captions and exclusions included."""
        return int(self.database.read(lambda transaction: transaction.id()))

    def changes(self, start: int, stop: int) -> list[Change]:
        """Those entries of the log of what has happened to stored photos."""
        return self.read(lambda tables: tables.changes(start, stop))

    def removals(self, start: int, stop: int) -> list[range]:
        """The patch ids of each photo with regions that those entries of the change log removed."""
        return [change.removed for change in self.changes(start, stop) if change.removed]

    def lineage(self, revision: Revision) -> str | None:
        """A token of the writes that led to `revision`, which later writes leave alone.

        Records that were restored and then written to give another token, and None until they reach the revision.
        """

        def work(tables: Tables) -> str | None:
            now = tables.revision()
            if now.next_id < revision.next_id or now.changes < revision.changes:
                return None
            if copies.was_skipped(tables, revision.next_id - 1):
                return None
            row = tables.row_before("lineage", codec.number_key(revision.position))
            return row[1].hex() if row else ""

        return self.read(work)

    def find(self, root: str, path: str, number: int = 0) -> StoredPhoto | None:
        """Of a video, the stored frame with that number."""
        return self.read(lambda tables: tables.photo_named(self._spellings.resolve(tables, (root, path)), number))

    def find_last(self, root: str, path: str) -> StoredPhoto | None:
        return self.read(lambda tables: tables.last_named(self._spellings.resolve(tables, (root, path))))

    def find_all(self, root: str, path: str) -> list[StoredPhoto]:
        """The one photo of that name, or all the frames of that video."""
        return self.read(lambda tables: list(tables.photos_named(self._spellings.resolve(tables, (root, path)))))

    def names(self, prefix: str = "") -> list[tuple[int, str, str]]:
        """The id, root and path of each photo whose path starts with `prefix`."""
        return self.read(lambda tables: self._spellings.under(tables, prefix))

    def photo(self, photo_id: int) -> StoredPhoto | None:
        return self.read(lambda tables: tables.photo(photo_id)) if 0 <= photo_id < 1 << 63 else None

    def photos(self, start: int = 0, stop: int | None = None) -> Iterator[StoredPhoto]:
        """The photos with ids in that range, oldest first."""

        def work(tables: Tables) -> list[StoredPhoto]:
            rows = islice(tables.rows("photos", codec.number_key(start)), PHOTOS_PER_READ)
            return [tables.decode_photo(*row) for row in rows if stop is None or codec.key_number(row[0]) < stop]

        while batch := self.read(work):
            yield from batch
            start = batch[-1].id + 1

    def files(self) -> Iterator[StoredPhoto]:
        """As `photos`, but of a video only its first frame."""
        return (photo for photo in self.photos() if not photo.number)

    def taken_between(self, first: str | None, last: str | None) -> list[int]:
        """The ids of the photos taken from `first` to `last`, inclusive. Both are in the form of `Photo.taken`."""
        low, high = (first or "").encode(), last.encode() if last else b"\xff"
        return self.read(
            lambda tables: [codec.key_number(key) for key, taken in tables.rows("dates") if low <= taken <= high]
        )

    def boxes(self, photo_id: int) -> Floats | None:
        """(regions, 5): x1, y1, x2, y2 and confidence. None if there is no such photo."""
        value = self.read(lambda tables: tables.get("boxes", codec.number_key(photo_id)))
        return None if value is None else codec.decode_boxes(value)

    def regions(self, photo: StoredPhoto) -> Regions:
        key = codec.number_key(photo.id)
        boxes, features, embeddings = self.read(
            lambda tables: (tables.get("boxes", key), tables.get("features", key), tables.embeddings(photo.id))
        )
        if boxes is None or features is None:
            raise NotFoundError(f"{photo.root}/{photo.path} is no longer in the collection.")
        return codec.decode_regions(photo, boxes, features, self.space.width, embeddings)

    def scan(self, start: int = 0, stop: int | None = None) -> Iterator[tuple[StoredPhoto, Regions]]:
        """Photos with their regions, passing over any that are removed meanwhile."""
        for photo in self.photos(start, stop):
            try:
                regions = self.regions(photo)
            except NotFoundError:
                continue
            yield photo, regions

    def embedding(self, name: str, photo: StoredPhoto) -> Embedding | None:
        value = self.read(lambda tables: tables.get("embeddings", codec.embedding_key(name, photo.id)))
        return None if value is None else codec.decode_embedding(value, len(photo.labels))

    def embedded(self, name: str) -> int:
        """How many photos have that embedding."""
        return self.read(lambda tables: tables.counter(EMBEDDED + name))

    def lacking(self, name: str) -> Iterator[StoredPhoto]:
        """The photos without that embedding, oldest first."""

        def has_it(photo: StoredPhoto) -> bool:
            return self.read(lambda tables: tables.has("embeddings", codec.embedding_key(name, photo.id)))

        return (photo for photo in self.photos() if not has_it(photo))

    def captions(self, photo: Photo) -> list[str]:
        return self.read(lambda tables: tables.captions(self._spellings.resolve(tables, (photo.root, photo.path))))

    def excluded(self, readmitted: bool = False) -> list[Exclusion]:
        """What indexing must pass over, in order of path. `readmitted` adds the photos that are expected back."""
        return [each for each in self.read(Tables.exclusions) if readmitted or not each.readmitted]

    def concept_sets(self) -> list[ConceptSet]:
        return self.read(concepts.sets)

    def judged(self, set_name: str) -> list[JudgedPhoto]:
        """What has been judged for a set of concepts, in order of key."""
        return list(map(concepts.decode_judged, self.read(lambda tables: concepts.rows_of(tables, set_name))))

    def patches(self, patch_ids: Iterable[int]) -> list[Patch | None]:
        """Each id's record, or None where there is no such patch."""
        wanted = [int(patch_id) for patch_id in patch_ids]
        return self.read(lambda tables: [_read_patch(tables, patch_id) for patch_id in wanted])

    def patch(self, patch_id: int | str) -> Patch:
        """Text is an id with or without its check letters."""
        checked = number_in(patch_id) if isinstance(patch_id, str) else None
        if checked is None and isinstance(patch_id, str) and not patch_id.isdecimal():
            raise InvalidInputError(f"{patch_id!r} is no patch's id, such as 4211 or 4211kqx.")
        (patch,) = self.patches([int(patch_id) if checked is None else checked])
        if patch is None:
            raise NotFoundError(f"There is no patch {patch_id}.")
        if checked is not None:
            require_same_patch(patch, str(patch_id))
        return patch

    def gave_out(self, patch_id: int) -> bool:
        """Whether a patch has, or ever had, that id in these records."""
        return self.read(
            lambda tables: patch_id < tables.revision().next_id and not copies.was_skipped(tables, patch_id)
        )

    def root_location(self, root: str) -> str | None:
        """Its folder's absolute path, or its URL. None for a root without pictures."""
        stored = UPLOADS if root == UPLOADS else self.manifest.roots.get(root)
        return stored if stored is None or is_url(stored) else str(self.directory / stored)

    def root_folder(self, root: str) -> Path | None:
        """Only of a root on this machine."""
        location = self.root_location(root)
        return None if location is None or is_url(location) else Path(location)

    def local_file(self, photo: Photo) -> Path | None:
        """Its path on this machine, if the file is there. To read a photo, use `indexer.sources`."""
        folder = self.root_folder(photo.root)
        return find_file(folder, photo.file) if folder and photo.file else None


def _read_patch(tables: Tables, patch_id: int) -> Patch | None:
    found = tables.row_before("photos", codec.number_key(patch_id + 1)) if 0 <= patch_id < 1 << 63 else None
    if found is None or patch_id not in (photo := tables.decode_photo(*found)).patch_ids:
        return None
    row = patch_id - photo.id
    x1, y1, x2, y2, confidence = codec.decode_boxes(tables.get("boxes", found[0]) or b"")[row].tolist()
    attribute = photo.attributes[row] if photo.attributes else ""
    return Patch(patch_id, photo, (x1, y1, x2, y2), photo.labels[row], confidence, attribute)
