"""A consistent, verified copy of a collection that others may be writing to."""

import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path

from store.collection import Collection
from store.errors import DamagedError, InvalidInputError, NewerFormatError, UnavailableError
from store.files import sha256, sync
from store.index import index_lag
from store.maintenance.verify import verify_records
from store.manifest import MANIFEST, IndexState, Part, Publication
from store.parts import PUBLISHED
from store.progress import Progress, silent
from store.reader import RECORDS, UPLOADS
from store.roots import is_inside

_DAMAGED_PROBE = "The probe is damaged, so the backup has neither it nor the index."
_DAMAGED_INDEX = "The index is damaged, so the backup has none."
_FOREIGN = "The index was built from other records, so the backup has none."


def backup(collection: Collection, destination: Path, progress: Progress = silent) -> list[str]:
    """Takes no lock. Returns a sentence for what was left out as damaged. On failure, nothing is left behind."""
    with _draft_of(destination.absolute(), collection) as draft:
        # The index before the records, which may be ahead of it, and the manifest after them, for the same reason.
        publication, left_out = _copy_published(collection, draft / PUBLISHED)
        _copy_inner_photos(collection, draft)  # Before and after, for uploads that are removed or added meanwhile.
        (draft / RECORDS).mkdir()
        progress("Copying records", 0, 0)
        collection.database.copy(draft / RECORDS)
        _copy_inner_photos(collection, draft)
        replace(collection.manifest, publication=publication).save(draft)
        with Collection(draft) as copy:
            if problems := verify_records(copy, progress):
                raise DamagedError(
                    f"No backup was made, because the copied records are damaged. {problems[0]} "
                    "For the whole list, run: wordpatch check"
                )
            if publication and _is_foreign(copy):
                publication, left_out = _without_index(publication, draft / PUBLISHED), [_FOREIGN]
                replace(copy.manifest, publication=publication).save(draft)
            _require_inner_photos(collection, copy)
    return left_out


@contextmanager
def _draft_of(destination: Path, collection: Collection) -> Iterator[Path]:
    """A folder whose content moves into `destination` on success."""
    if destination.exists() and not (destination.is_dir() and all(map(_is_ignored, destination.iterdir()))):
        raise InvalidInputError(f"{destination} is not empty. Name a new folder for the backup.")
    if destination.resolve().is_relative_to(collection.directory.resolve()):
        raise InvalidInputError("A backup cannot lie inside the collection. Name a folder outside it.")
    new_folders = [folder for folder in (destination, *destination.parents) if not folder.exists()]
    destination.mkdir(parents=True, exist_ok=True)
    try:
        with tempfile.TemporaryDirectory(dir=destination, prefix=".unfinished-") as name:
            draft = Path(name)
            yield draft
            for path in draft.rglob("*"):
                sync(path)
            # The manifest last, so that a backup that was cut short is not taken for a collection.
            for entry in sorted(draft.iterdir(), key=lambda entry: entry.name == MANIFEST):
                entry.rename(destination / entry.name)
                sync(destination)
    except BaseException:
        with suppress(OSError):
            for folder in new_folders:
                folder.rmdir()
        raise


def _is_ignored(entry: Path) -> bool:
    """What a killed backup leaves, and what a freshly formatted disk holds."""
    return entry.name.startswith(".unfinished-") or entry.name == "lost+found"


def _copy_published(collection: Collection, target: Path) -> tuple[Publication | None, list[str]]:
    """A damaged index must not cost the backup its probe, nor a damaged probe its records."""
    while publication := collection.manifest.publication:
        has_probe = _copy_part(collection, publication.probe, target)
        has_index = has_probe and all(_copy_part(collection, part, target) for part in publication.index.parts)
        if has_index:
            return publication, []
        if collection.manifest.publication != publication:  # Not damaged, but replaced meanwhile.
            shutil.rmtree(target, ignore_errors=True)
            continue
        return (_without_index(publication, target), [_DAMAGED_INDEX]) if has_probe else (None, [_DAMAGED_PROBE])
    return None, []


def _without_index(publication: Publication, published: Path) -> Publication:
    """The copy can still be searched: what an index does not cover is read from the records."""
    for part in publication.index.parts:
        shutil.rmtree(published / part.name, ignore_errors=True)
    return Publication(publication.probe, IndexState("faiss", publication.index.space, 0, 0, details={"shards": []}))


def _require_inner_photos(collection: Collection, copy: Collection) -> None:
    """A folder that cannot be listed is passed over without an error, and may hold the only copy of an upload."""
    inner = {
        UPLOADS,
        *(root for root, folder in copy.manifest.roots.items() if is_inside(folder)),
    }
    for photo in copy.photos():
        if photo.root in inner and photo.file and not copy.local_file(photo):
            with suppress(FileNotFoundError, NotADirectoryError):  # It is missing from the original too.
                Path(collection.root_folder(photo.root) or "", photo.file).stat()
                raise UnavailableError(f"No backup was made, because {photo.root}/{photo.path} could not be copied.")


def _is_foreign(copy: Collection) -> bool:
    try:
        return index_lag(copy).foreign
    except NewerFormatError:  # This release cannot judge it, and copies it as it is.
        return False


def _copy_part(collection: Collection, part: Part, target: Path) -> bool:
    """False if the original is damaged. The checksums are those of the copy, so they cover the copying too."""
    source, copy = collection.directory / PUBLISHED / part.name, target / part.name
    copy.mkdir(parents=True)
    try:
        for name in part.files:
            shutil.copyfile(source / name, copy / name)
        if all(sha256(copy / name) == digest for name, (_, digest) in part.files.items()):
            return True
    except OSError:
        if all(_can_read(source / name) for name in part.files):  # Then the fault is the destination's.
            raise
    shutil.rmtree(copy)
    return False


def _can_read(file: Path) -> bool:
    with suppress(OSError):
        return bool(sha256(file))
    return False


def _copy_inner_photos(collection: Collection, target: Path) -> None:
    """Permissions are not copied, so that the copy of a read-only collection can be changed."""
    inner = [folder for folder in collection.manifest.roots.values() if folder and is_inside(folder)]
    for folder in (UPLOADS, *inner):
        for file in (collection.directory / folder).rglob("*"):
            copy = target / file.relative_to(collection.directory)
            if file.is_file() and not copy.exists():
                copy.parent.mkdir(parents=True, exist_ok=True)
                with suppress(FileNotFoundError):
                    times = file.stat()
                    shutil.copyfile(file, copy)
                    os.utime(copy, ns=(times.st_atime_ns, times.st_mtime_ns))  # Part of the photo's fingerprint.
