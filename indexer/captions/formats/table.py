"""Separated values: Kaggle's captions.txt and results.csv, Hugging Face's metadata.csv, a spreadsheet's export."""

import re

from indexer.captions.formats import columns
from indexer.captions.formats.document import Captioned, Document
from indexer.captions.names import is_picture
from store.inputs.tables import Dialect, TableRow, header_key


def recognises(document: Document) -> bool:
    return _first_row(document) is not None


def read(document: Document) -> Captioned:
    start = _first_row(document)
    assert start
    first, dialect = start
    has_header = not any(map(is_picture, first.cells))
    implied = ["image", "caption"] if is_picture(first.cells[0]) else ["caption", "image"]
    headers = _distinct(first.cells) if has_header else implied
    rows = document.rows_under(first, dialect) if has_header else document.rows(dialect, first.line)
    sample = [dict(zip(headers, row.cells, strict=False)) for row in rows[: columns.SAMPLE_ROWS]]
    photo = columns.photo_column(document, headers, sample)
    wanted = columns.caption_columns(document, headers, photo)
    for line, cells in rows:
        if len(cells) > 2 and not has_header:
            raise document.error(f"it has {len(cells)} cells. Add a first line that names them: image,caption", line)
        if len(cells) == len(headers) - 1 and header_key(headers[-2]) == "commentnumber":
            cells = [*cells[:-1], *cells[-1].split(maxsplit=1)]  # One row of the published results.csv lacks a pipe.
        if len(cells) == 1 and (lost := re.match(r"([^\s,;|]+)[\s,;|]+\S", cells[0])) and is_picture(lost[1]):
            raise document.error(f"expected {dialect.separator!r} after the photo's name, as in the header", line)
        cells = document.fitted(TableRow(line, cells), len(headers), dialect, text_last=wanted == headers[-1:])
        record, place = dict(zip(headers, cells, strict=True)), f"line {line}"
        for caption in (text for key in wanted if record[key] for text in document.texts(record[key], place)):
            if not record[photo]:
                raise document.error(f"the caption {caption!r:.60} has no photo's name beside it", line)
            yield document.name(record, photo, place), caption


def _first_row(document: Document) -> tuple[TableRow, Dialect] | None:
    """The header, else the first row. A title may look like a header, so the line with the most known words wins."""
    asked = {header_key(name) for name in (document.column, document.photo_column) if name}
    best, best_score = None, 0
    for row, dialect in document.possible_headers():
        if any(map(is_picture, row.cells)):
            is_row = is_picture(row.cells[0]) or (len(row.cells) == 2 and not row.cells[0].isdigit())
            return best or ((row, dialect) if is_row else None)
        score = any(map(columns.names_photos, row.cells)) + 2 * any(map(columns.is_caption, row.cells))
        score += len(asked & set(map(header_key, row.cells)))
        if score > best_score:
            best, best_score = (row, dialect), score
    return best


def _distinct(headers: list[str]) -> list[str]:
    """Trailing spaces tell repeated headers apart, and change nothing of how they match."""
    return [header + " " * headers[:at].count(header) for at, header in enumerate(headers)]
