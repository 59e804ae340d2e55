"""Separated values: Kaggle's captions.txt and results.csv, Hugging Face's metadata.csv, a spreadsheet's export."""

import re
from dataclasses import dataclass

from indexer.captions.formats import columns
from indexer.captions.formats.document import Captioned, Document
from indexer.captions.names import is_picture
from store.inputs.tables import Dialect, TableRow, header_key


@dataclass(frozen=True)
class _Start:
    """The table's first line: its header, or else its first row."""

    row: TableRow
    dialect: Dialect
    is_header: bool


def recognises(document: Document) -> bool:
    return _start(document) is not None


def read(document: Document) -> Captioned:
    start = _start(document)
    assert start
    if start.is_header:
        headers, rows = start.row.cells, document.rows_under(start.row, start.dialect)
    else:
        headers = ["image", "caption"] if is_picture(start.row.cells[0]) else ["caption", "image"]
        rows = document.rows(start.dialect, start.row.line)
    name_at = columns.photo_column(document, headers, [row.cells for row in rows[: columns.SAMPLE_ROWS]])
    if name_at is None:
        raise columns.no_photo_column(document, headers)
    wanted = columns.caption_columns(document, headers, name_at)
    for row in rows:
        if len(row.cells) > len(headers) and not start.is_header:
            problem = f"it has {len(row.cells)} cells. Add a first line that names them: image,caption"
            raise document.error(problem, row.line)
        cells = _mended(document, row, headers, start.dialect)
        cells = document.fitted(TableRow(row.line, cells), len(headers), start.dialect, wanted == [len(headers) - 1])
        place = f"line {row.line}"
        for caption in (text for at in wanted if cells[at] for text in document.texts(cells[at], place)):
            if not cells[name_at]:
                raise document.error(f"the caption {caption!r:.60} has no photo's name beside it", row.line)
            yield document.name(cells[name_at], place), caption


def _start(document: Document) -> _Start | None:
    """A title above the header may look like one, so the line that names the most of our two columns wins."""
    asked = {header_key(name) for name in (document.column, document.photo_column) if name}
    best, best_score = None, 0
    for row, dialect in document.possible_headers():
        if any(map(is_picture, row.cells)):
            is_row = is_picture(row.cells[0]) or (len(row.cells) == 2 and not row.cells[0].isdigit())
            return best or (_Start(row, dialect, is_header=False) if is_row else None)
        score = any(map(columns.names_photos, row.cells)) + 2 * any(map(columns.is_caption, row.cells))
        score += len(asked & set(map(header_key, row.cells)))
        if score > best_score:
            best, best_score = _Start(row, dialect, is_header=True), score
    return best


def _mended(document: Document, row: TableRow, headers: list[str], dialect: Dialect) -> list[str]:
    cells = row.cells
    if len(cells) == len(headers) - 1 and header_key(headers[-2]) == "commentnumber":
        # One row of the published results.csv lacks its second pipe.
        return [*cells[:-1], *cells[-1].split(maxsplit=1)]
    if len(cells) == 1 and (lost := re.match(r"([^\s,;|]+)[\s,;|]+\S", cells[0])) and is_picture(lost[1]):
        raise document.error(f"expected {dialect.separator!r} after the photo's name, as in the header", row.line)
    return cells
