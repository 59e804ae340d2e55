"""A consistent copy of a collection that others may be writing to."""

import shutil
import tempfile
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from store.collection import RECORDS, Collection
from store.errors import DamagedError, InvalidInputError
from store.files import sync
from store.manifest import Publication
from store.parts import PUBLISHED, verified_folder
from store.writer import UPLOADS


def backup(collection: Collection, destination: Path) -> None:
    """Takes no lock. The index is copied before the records, since records may be ahead of their index."""
    destination = destination.absolute()
    if destination.exists() and (not destination.is_dir() or any(destination.iterdir())):
        raise InvalidInputError(f"{destination} is not empty. Name a new folder for the backup.")
    if destination.resolve().is_relative_to(collection.directory.resolve()):
        raise InvalidInputError("A backup cannot lie inside the collection. Name a folder outside it.")
    destination.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=destination, prefix=".unfinished-") as name:
        draft = Path(name)
        publication = _copy_published(collection, draft / PUBLISHED)
        _copy_inner_photos(collection, draft)  # Before and after, for uploads that are removed or added meanwhile.
        (draft / RECORDS).mkdir()
        collection.database.copy(draft / RECORDS)
        _copy_inner_photos(collection, draft)
        for path in draft.rglob("*"):
            sync(path)
        for entry in draft.iterdir():
            entry.rename(destination / entry.name)
    # Last, so that a backup that was cut short is not taken for a collection.
    replace(collection.manifest, publication=publication).save(destination)


def _copy_published(collection: Collection, target: Path) -> Publication | None:
    while publication := collection.manifest.publication:
        try:
            for part in publication.parts:
                shutil.copytree(verified_folder(collection, part), target / part.name)
            if collection.manifest.publication == publication:
                return publication
        except (DamagedError, OSError):
            if collection.manifest.publication == publication:
                raise
        shutil.rmtree(target, ignore_errors=True)
    return None


def _copy_inner_photos(collection: Collection, target: Path) -> None:
    inner = [folder for folder in collection.manifest.roots.values() if folder and not Path(folder).is_absolute()]
    for folder in (UPLOADS, *inner):
        for file in (collection.directory / folder).rglob("*"):
            copy = target / file.relative_to(collection.directory)
            if file.is_file() and not copy.exists():
                copy.parent.mkdir(parents=True, exist_ok=True)
                with suppress(FileNotFoundError):
                    shutil.copy2(file, copy)
