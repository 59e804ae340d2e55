"""Following a folder of photos that has moved."""

from pathlib import Path

from indexer.sources import bucket, local
from indexer.sources.files import as_location
from store import Collection
from store.errors import InvalidInputError
from store.roots import as_stored


def relocate(collection: str | Path, root: str, folder: str | Path, wait: float = 10.0) -> tuple[int, int]:
    """Re-point a root, and return how many of its photos are there, of how many."""
    with Collection(collection) as opened, opened.writer("relocate", wait) as writer:
        root = as_stored(opened.manifest.roots, root)
        files = [photo.file for photo in opened.files() if photo.root == root and photo.file]
        if isinstance(folder := as_location(folder), str):
            found = len(bucket.files_under(folder).keys() & {f"{folder}/{file}" for file in files})
        else:
            found = sum(local.find(str(folder), file) is not None for file in files)
        if files and not found:
            raise InvalidInputError(f"{folder} holds none of the photos of '{root}', such as {files[0]}.")
        writer.relocate(root, folder)
        return found, len(files)
