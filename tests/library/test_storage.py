"""Photos' files are reached through their storage alone."""

import io
import shlex
import zlib
from pathlib import Path

import pytest

from indexer.sources import files
from indexer.sources.base import FileState, Listing, Place
from indexer.sources.originals import PhotoChangedError, original_of
from service.pictures.crops import whole_photo
from store import Collection
from store.errors import InvalidInputError, NotFoundError
from tests.tiny import draw_photo, fingerprint


class InMemory:
    """Has no folders, dates or inodes, and can fail as a whole."""

    def __init__(self):
        self.contents, self.opened, self.down = {}, [], False

    def list_files(self, target, leave_out):
        return Listing(True, {file: self.state(file) for file in self.contents})

    def state(self, file):
        if file not in self.contents:
            raise FileNotFoundError(file)
        return FileState(len(self.contents[file]), zlib.crc32(self.contents[file]))

    def open(self, file):
        self.opened.append(Path(file).name)
        return io.BytesIO(self.contents[file])

    def find(self, folder, path):
        return f"{folder}/{path}"

    def shows_files(self, folder):
        return bool(self.contents)

    def absences(self, root_folder):
        return lambda file: Place(root_folder, "it does not answer") if self.down else None


def test_photos_that_are_on_no_disk_are_indexed_followed_drawn_and_pruned(library, monkeypatch):
    monkeypatch.setattr(files, "local", storage := InMemory())
    a, b, c, moved = (str(library / f"photos/{name}.png") for name in ("a", "b", "c", "moved"))
    pictures = [draw_photo(library / "drawn.png", seed).read_bytes() for seed in range(4)]
    storage.contents = dict(zip((a, b, c), pictures, strict=False))
    assert library.index().added == 3
    storage.opened.clear()
    assert (library.index().unchanged, storage.opened) == (3, [])

    storage.contents[moved] = storage.contents.pop(b)
    assert library.index().moved == 1
    del storage.contents[c]
    storage.down = True
    assert library.index(prune=True).removed == 0
    storage.down = False
    assert library.index(prune=True).removed == 1

    with Collection(library / "c") as collection:
        patch = collection.patch(0)
        assert whole_photo(collection, patch).size == (patch.photo.width, patch.photo.height)
        storage.contents[a] = pictures[3]
        with pytest.raises(PhotoChangedError):
            whole_photo(collection, patch)


def test_a_fingerprint_is_as_earlier_releases_stored_it(library):
    library.start("photos/a.png")
    with Collection(library / "c") as collection:
        assert collection.find("photos", "a.png").fingerprint == fingerprint(library / "photos/a.png")


def test_a_suggested_command_can_be_pasted_whatever_the_names(library):
    library.start("My Pictures/a.png", target="My Pictures")
    library.move("My Pictures", "Anna's Pictures")
    with library.writer() as writer:
        with pytest.raises(NotFoundError) as missing:
            original_of(writer.collection, next(writer.collection.photos()))
        with pytest.raises(InvalidInputError) as moved:
            writer.add_root(library / "Anna's Pictures", "My Pictures")
    for error, folder in ((missing, "NEW_FOLDER"), (moved, str(library / "Anna's Pictures"))):
        assert shlex.split(str(error.value).partition("run: ")[2]) == ["wordpatch", "relocate", "My Pictures", folder]
