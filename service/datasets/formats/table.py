"""CSV: one line for each match."""

import csv
import io
from collections.abc import Iterable, Iterator

from service.datasets.export import Export, File, Labelled
from service.datasets.formats.parts import Spool
from service.datasets.schemas import Match
from store.inputs.tables import as_text

_CORNERS = ("x1", "y1", "x2", "y2")
_DETAILS = ("width", "height", "patch_id", "taken", "checked_id", "time", "start", "end")
_COLUMNS = ("class", "probability", "root", "image", *_CORNERS, *_DETAILS)


def matches(export: Export) -> Iterator[File]:
    def lines() -> Iterator[bytes]:
        yield csv_line(_COLUMNS).encode()
        for entry in export.labelled():
            yield "".join(csv_line(_cells(entry, match)) for match in entry.matches).encode()

    yield "matches.csv", lines()


class Listing(Spool):
    """The same table inside a folder, where it also says which file shows each match."""

    def __init__(self) -> None:
        super().__init__()
        self.add(csv_line([*_COLUMNS, "file"]))

    def record(self, entry: Labelled, match: Match, file: str) -> None:
        self.add(csv_line([*_cells(entry, match), file]))

    def file(self) -> File:
        return "matches.csv", self.pieces()


def csv_line(cells: Iterable[object]) -> str:
    line = io.StringIO()
    csv.writer(line).writerow(as_text(cell) if isinstance(cell, str) else cell for cell in cells)
    return line.getvalue()


def _cells(entry: Labelled, match: Match) -> list[object]:
    photo, probability = entry.photo, round(match.probability or 0, 4)
    return [
        match.name,
        probability,
        photo.root,
        photo.path,
        *match.box,
        photo.width,
        photo.height,
        None if match.drawn else match.id,
        match.taken,
        match.checked_id,
        match.time,
        match.start,
        match.end,
    ]
