"""Adding imported features to a collection. Stopped at any point, it goes on from there next time."""

from collections.abc import Callable
from dataclasses import dataclass, field

from indexer.importing.batches import BatchWriter
from indexer.importing.linking import AnyPhoto, Pictures
from indexer.importing.rows import FeatureRow
from indexer.importing.source import FeatureSource, row_location
from indexer.library.exclusions import Exclusions
from store import Collection, Photo, Regions, StoredPhoto, Writer
from store.errors import InvalidInputError
from store.progress import Progress, silent
from store.wording import command_line

DEFAULT_ROOT = "imported"
MAX_LISTED = 100
BYTES_PER_COMMIT = 32 << 20
_MEGABYTE = 1 << 20


@dataclass
class Problems:
    """All are counted, and the first are listed, so that memory stays constant."""

    count: int = 0
    listed: list[str] = field(default_factory=list)

    def add(self, row: FeatureRow, reason: object) -> None:
        self.count += 1
        if self.count <= MAX_LISTED:
            self.listed.append(f"{row_location(row)}: {reason}")


@dataclass
class ImportReport:
    """Counts of rows. `linked` photos were there already and have now got their picture."""

    root: str
    space: str
    added: int = 0
    replaced: int = 0
    unchanged: int = 0
    linked: int = 0
    unlabelled: int = 0
    skipped: Problems = field(default_factory=Problems)
    conflicting: Problems = field(default_factory=Problems)
    without_picture: Problems = field(default_factory=Problems)


def import_features(
    writer: Writer,
    source: FeatureSource,
    pictures: Pictures | None = None,
    root: str | None = None,
    replace: bool = False,
    progress: Progress = silent,
    after_commit: Callable[[], None] = lambda: None,
) -> ImportReport:
    """A photo's first sound row is kept, unless `replace` is set. A faulty row never changes anything.

    `after_commit` is called between batches, while nothing is being written.
    """
    source.space_for(writer.collection.space)
    root_name = _choose_root(writer, source, pictures, root)
    # Unless a root is asked for, a photo that another root holds is not stored twice.
    roots = list(dict.fromkeys([root_name, *(() if root else writer.collection.manifest.roots)]))
    done, committed, total = 0, 0, source.size // _MEGABYTE + 1
    with BatchWriter(writer) as batches:
        importer = _RowImporter(batches, source, pictures, roots, replace)
        for row in source.rows():
            importer.add(row)
            done += row.size
            if done - committed > BYTES_PER_COMMIT:
                batches.wait()
                after_commit()
                progress("Importing (MB)", min(done // _MEGABYTE, total), total)
                batches.commit()
                committed = done
    progress("Importing (MB)", total, total)
    return importer.report


class _RowImporter:
    """Decides what becomes of each row. New photos go to the first of `roots`."""

    def __init__(
        self, batches: BatchWriter, source: FeatureSource, pictures: Pictures | None, roots: list[str], replace: bool
    ) -> None:
        self._batches, self._source, self._pictures, self._replace = batches, source, pictures, replace
        self._collection, self._roots, self._root = batches.writer.collection, roots, roots[0]
        self.report = ImportReport(self._root, str(self._collection.space))
        self._exclusions = Exclusions(self._collection.excluded(readmitted=True), {})

    def add(self, row: FeatureRow) -> None:
        self._batches.flush_for(row.key)
        stored = _find(self._collection, self._roots, row.key)
        rules = (self._exclusions.named((root, row.key)) for root in self._roots if self._exclusions and not stored)
        if any(rule and not rule.readmitted for rule in rules):
            self.report.skipped.add(row, "it is excluded. To ask it back, run: wordpatch readmit")
            return
        same = stored is not None and stored.fingerprint == row.fingerprint
        if stored and same and not self._replace and (any(stored.labels) or not self._source.may_find_labels):
            self._keep(row, stored)
            return
        try:
            regions, width, height = self._source.read(row)
        except InvalidInputError as error:
            self.report.skipped.add(row, error)
            return
        if stored is None:
            self.report.added += 1
            self._put(row, Photo(self._root, row.key, width, height, None, row.fingerprint), regions)
        elif same and not _has_new_labels(regions, stored):
            self._keep(row, stored)
        elif same or self._replace:
            self.report.replaced += 1
            size = (width or stored.width, height or stored.height)
            self._put(row, Photo(stored.root, row.key, *size, stored.file, row.fingerprint, stored.taken), regions)
        else:
            self.report.conflicting.add(row, "it differs from the row that is stored for this image")

    def _put(self, row: FeatureRow, photo: Photo, regions: Regions) -> None:
        self.report.unlabelled += len(regions) > 0 and not any(regions.labels)
        self._batches.put(self._with_picture(row, photo), regions)

    def _keep(self, row: FeatureRow, stored: StoredPhoto) -> None:
        self.report.unchanged += 1
        if (linked := self._with_picture(row, stored)) != stored:
            self._batches.amend(linked)
            self.report.linked += 1

    def _with_picture(self, row: FeatureRow, photo: AnyPhoto) -> AnyPhoto:
        if self._pictures and photo.root == self._root:
            try:
                return self._pictures.link(photo)
            except InvalidInputError as error:
                self.report.without_picture.add(row, error)
        return photo


def _has_new_labels(regions: Regions, stored: StoredPhoto) -> bool:
    return any(regions.labels) and (regions.labels, regions.attributes) != (stored.labels, stored.attributes)


def _find(collection: Collection, roots: list[str], key: str) -> StoredPhoto | None:
    return next(filter(None, (collection.find(root, key) for root in roots)), None)


def _choose_root(writer: Writer, source: FeatureSource, pictures: Pictures | None, name: str | None) -> str:
    """The root asked for, else the one that holds these rows already, else that of the pictures."""
    collection, folder = writer.collection, pictures.folder if pictures else None
    roots = list(collection.manifest.roots)
    for row in source.first_rows if name is None else ():
        if (stored := _find(collection, roots, row.key)) and stored.fingerprint == row.fingerprint:
            name = stored.root
            break
    known = collection.root_folder(name) if name else None
    if name and known and folder and known.resolve() != folder.resolve():
        if any(photo.file for photo in collection.photos() if photo.root == name):
            raise InvalidInputError(
                f"The root '{name}' has its pictures in {known}, and a root has one folder. To use {folder} instead, "
                f"run `{command_line('relocate', name, folder)}`, then import all its features again with --images."
            )
        writer.relocate(name, folder)  # The earlier folder held none of the pictures.
    return writer.add_root(folder, name if name is not None or folder else DEFAULT_ROOT)
