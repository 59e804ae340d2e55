"""Finding the picture behind an imported key."""

from dataclasses import replace
from pathlib import Path
from typing import TypeVar

from indexer.captions.names import NameIndex
from indexer.pictures import open_picture
from indexer.sources.files import printable
from indexer.sources.local import list_files
from store import Photo
from store.errors import InvalidInputError

AnyPhoto = TypeVar("AnyPhoto", bound=Photo)
_SHAPE_TOLERANCE = 0.02


class Pictures:
    def __init__(self, folder: Path, collection_directory: Path) -> None:
        if not folder.is_dir():
            raise InvalidInputError(f"--images {folder} is not a folder.")
        self.folder, self.example = folder, ""
        self._index: NameIndex[str] = NameIndex()
        top = folder.resolve()
        for file in list_files(str(top), collection_directory).files:
            if printable(path := Path(file).relative_to(top).as_posix()) == path:
                self._index.add(path, path, [top.name])
                self.example = self.example or path
        if not self.example:
            raise InvalidInputError(f"--images {folder} holds no photos.")

    def link(self, photo: AnyPhoto) -> AnyPhoto:
        """The photo with its file, and with its size if that was unknown. Raises if there is no fitting picture."""
        _, files = self._index.closest(photo.path)
        if not files:
            raise InvalidInputError(f"no picture has that name; they have names such as {self.example}")
        if len(files) > 1:
            raise InvalidInputError(f"it could be {files[0]} or {files[1]}")
        if files[0] == photo.file:
            return photo
        picture = open_picture(self.folder / files[0], enough=1)
        if not (photo.width and photo.height):
            return replace(photo, file=files[0], width=picture.width, height=picture.height)
        # A smaller copy crops rightly. A turned or cropped one would show the wrong patches.
        if abs(picture.width * photo.height / (picture.height * photo.width) - 1) > _SHAPE_TOLERANCE:
            raise InvalidInputError(
                f"{files[0]} is {picture.width} x {picture.height}, and the boxes fit {photo.width} x {photo.height}"
            )
        return replace(photo, file=files[0])
