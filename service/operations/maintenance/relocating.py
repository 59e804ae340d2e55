"""Following a folder of photos that has moved."""

from pathlib import Path

from indexer.sources.files import storage_of
from store import Collection
from store.errors import InvalidInputError
from store.roots import as_stored


def relocate(collection: str | Path, root: str, folder: Path, wait: float = 10.0) -> tuple[int, int]:
    """Re-point a root, and return how many of its photos are there, of how many."""
    with Collection(collection) as opened, opened.writer("relocate", wait) as writer:
        root = as_stored(opened.manifest.roots, root)
        files = [photo.file for photo in opened.photos() if photo.root == root and photo.file]
        found = sum(storage_of(str(folder)).find(str(folder), file) is not None for file in files)
        if files and not found:
            raise InvalidInputError(f"{folder} holds none of the photos of '{root}', such as {files[0]}.")
        writer.relocate(root, folder)
        return found, len(files)
