"""Where a data set goes, and in which format."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from service.datasets import output
from service.datasets.export import Export, File
from service.datasets.formats import FORMATS, FormatName
from store import outputs
from store.errors import InvalidInputError, NotFoundError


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
        if self.is_folder:
            outputs.write_folder(self.path, self._files(export))
        else:
            pieces = as_one_file(self.format, self._files(export))
            outputs.write_file(self.path, pieces, outputs.replacing(self.overwrite))

    def _files(self, export: Export) -> Iterator[File]:
        yield from FORMATS[self.format].files(export)
        if export.left_out and not export.photos:
            raise NotFoundError(f"Nothing was saved, since none of the photos can be used. {export.left_out[0]}")


def as_one_file(format: FormatName, files: Iterator[File]) -> Iterator[bytes]:
    if FORMATS[format].is_folder:
        return output.joined(output.zipped(files))
    return output.joined(piece for _, pieces in files for piece in pieces)
