"""The forms that a data set can take. To add one, write a function that yields its files, and list it here."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Literal

from service.datasets.export import Export, File
from service.datasets.formats import coco, crops, table, yolo
from store.errors import NotFoundError

FormatName = Literal["coco", "coco-folder", "yolo", "crops", "csv"]


@dataclass(frozen=True)
class Format:
    """A format that is one file has that file's `suffix` and `media_type`. Any other is a folder, or a ZIP of it."""

    write: Callable[[Export], Iterator[File]]
    suffix: str = ".zip"
    media_type: str = "application/zip"

    @property
    def is_folder(self) -> bool:
        return self.suffix == ".zip"

    def files(self, export: Export) -> Iterator[File]:
        yield from self.write(export)
        if export.left_out and not export.photos:
            raise NotFoundError(f"Nothing was saved, since none of the photos can be used. {export.left_out[0]}")
        if self.is_folder and export.left_out:
            yield "left-out.txt", (f"{reason}\n".encode() for reason in export.left_out)


FORMATS: dict[FormatName, Format] = {
    "coco": Format(coco.instances, ".json", "application/json"),
    "coco-folder": Format(coco.folder),
    "yolo": Format(yolo.folder),
    "crops": Format(crops.folder),
    "csv": Format(table.matches, ".csv", "text/csv"),
}
