"""Where a data set goes, in which format, and what was saved there."""

import shutil
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from itertools import chain, count
from pathlib import Path
from typing import BinaryIO, Self

from pydantic import BaseModel

from service.datasets import output
from service.datasets.export import Export, File
from service.datasets.formats import FORMATS, FormatName
from store import outputs
from store.errors import InvalidInputError


class Saved(BaseModel):
    """What an export holds. It lacks the matches of the photos that `notes` tells of."""

    path: str
    format: FormatName
    patches: int
    photos: int
    notes: list[str]


@dataclass(frozen=True)
class Destination:
    path: Path
    format: FormatName
    overwrite: bool = False

    @classmethod
    def checked(cls, path: str | Path, format: str | None = None, overwrite: bool = False) -> Self:
        """Raises if nothing can be saved there, so that a caller can know before it searches."""
        path, choices = Path(path).expanduser(), ", ".join(FORMATS)
        by_suffix = {each.suffix: name for name, each in FORMATS.items() if not each.is_folder}
        wanted = format.lower() if format else by_suffix.get(path.suffix.lower())
        if wanted is None:
            raise InvalidInputError(f"The name {path} does not say which format to write. Give one of: {choices}.")
        if wanted not in FORMATS:
            raise InvalidInputError(f"There is no format '{format}'. Choose from: {choices}.")
        if path.suffix.lower() == ".zip" and not FORMATS[wanted].is_folder:
            raise InvalidInputError(f"The format {wanted} is one file. End its name in {FORMATS[wanted].suffix}.")
        destination = cls(path, wanted, overwrite)
        if destination.is_folder:
            outputs.require_free_folder(path)
        else:
            outputs.require_free_file(path, outputs.replacing(overwrite))
        return destination

    @property
    def is_folder(self) -> bool:
        return FORMATS[self.format].is_folder and self.path.suffix.lower() != ".zip"

    def write(self, export: Export) -> None:
        files, replace = FORMATS[self.format].files(export), outputs.replacing(self.overwrite)
        if self.is_folder:
            outputs.write_folder(self.path, files)
        elif self.format == "coco" and (self.path.is_file() or not self.path.exists()):
            self._write_with_copies(export, files)
        else:
            outputs.write_file(self.path, as_one_file(self.format, files), replace)

    def _write_with_copies(self, export: Export, files: Iterator[File]) -> None:
        """The copies, if there are any, go into a new folder beside the file."""
        names = (f"{self.path.stem}-images{f'-{number}' * (number > 1)}" for number in count(1))
        folder = next(each for each in map(self.path.resolve().with_name, names) if not each.exists())
        export.copies_folder = folder

        def copies(document: BinaryIO) -> Iterator[File]:
            for name, pieces in files:
                if "/" in name:
                    yield name.partition("/")[2], pieces
                else:
                    document.writelines(pieces)

        with ExitStack() as undo:
            with outputs.writing_file(self.path, outputs.replacing(self.overwrite)) as draft, draft.open("wb") as file:
                if first := next(rest := copies(file), None):
                    outputs.write_folder(folder, chain([first], rest))
                    undo.callback(shutil.rmtree, folder, ignore_errors=True)
            undo.pop_all()


def as_one_file(format: FormatName, files: Iterator[File]) -> Iterator[bytes]:
    if FORMATS[format].is_folder:
        return output.joined(output.zipped(files))
    return output.joined(piece for _, pieces in files for piece in pieces)
