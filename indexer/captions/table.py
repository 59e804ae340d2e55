"""Separated values: Kaggle's captions.txt and results.csv, Hugging Face's metadata.csv, a spreadsheet's export."""

import csv
import io
import re
from dataclasses import dataclass

from indexer.captions.columns import caption_columns, name_column, plain
from indexer.captions.document import Captioned, Document
from indexer.captions.names import is_picture

_SEPARATORS = "\t|;,"
_TITLE_LINES = 30


@dataclass(frozen=True)
class _Layout:
    headers: list[str]
    name_at: int
    separator: str
    spaced: bool
    lines_above: int


def recognises(document: Document) -> bool:
    return _layout(document) is not None


def read(document: Document) -> Captioned:
    layout = _layout(document)
    assert layout
    wanted = caption_columns(document, layout.headers, layout.name_at)
    headers = list(map(plain, layout.headers))
    for line, cells in _rows(document, layout):
        if not any(map(str.strip, cells)) or list(map(plain, cells[: len(headers)])) == headers:
            continue
        cells = _fit(document, layout, cells, wanted, line)
        for caption in filter(str.strip, (cells[at] for at in wanted)):
            if not cells[layout.name_at].strip():
                raise document.error(f"the caption {caption!r:.60} has no photo's name beside it", line)
            yield cells[layout.name_at].strip(), caption


def _layout(document: Document) -> _Layout | None:
    """The header is the first line with a column that names photos. Without one, a row is a file name and a caption."""
    for number, line in document.lines[:_TITLE_LINES]:
        for separator in _SEPARATORS:
            cells = next(csv.reader([line[:10_000]], delimiter=separator, skipinitialspace=True))
            while cells and not cells[-1].strip():
                cells.pop()
            if sum(bool(cell.strip()) for cell in cells) < 2:
                continue
            # After Kaggle's "| " a quote is part of the caption; after ", " it opens a quoted cell.
            spaced = separator in ",;" and line.count(separator + " ") == line.count(separator)
            if is_picture(cells[0].strip()):
                if len(cells) > 2:
                    raise document.error("a table of several columns needs a header such as image,caption", number)
                return _Layout(["image", "caption"], 0, separator, spaced, number - 1)
            if (name_at := name_column(cells)) is not None:
                return _Layout(cells, name_at, separator, spaced, number)
    return None


def _rows(document: Document, layout: _Layout) -> list[tuple[int, list[str]]]:
    lines = io.StringIO(document.text).readlines()[layout.lines_above :]
    reader = csv.reader(lines, delimiter=layout.separator, skipinitialspace=layout.spaced, strict=True)
    rows, first = [], layout.lines_above + 1
    try:
        for cells in reader:
            rows.append((first, cells))
            first = layout.lines_above + reader.line_num + 1
    except csv.Error as error:
        if layout.separator in "\t|":  # Such files are mostly written without quoting.
            return list(enumerate((line.split(layout.separator) for line in lines), start=layout.lines_above + 1))
        raise document.error(f'a quoted cell is malformed ({error}). Write a quote inside one as ""', first) from None
    return rows


def _fit(document: Document, layout: _Layout, cells: list[str], wanted: list[int], line: int) -> list[str]:
    """One cell for each header."""
    width = len(layout.headers)
    while not cells[-1].strip():
        cells = cells[:-1]
    if len(cells) > width:
        if wanted != [width - 1]:
            raise document.error(f"{len(cells)} cells under {width} headers. Put the captions in quotes", line)
        return [*cells[: width - 1], (layout.separator + " " * layout.spaced).join(cells[width - 1 :])]
    if len(cells) == width - 1 and plain(layout.headers[-2]) == "commentnumber":
        # One row of the published results.csv lacks its second pipe.
        return [*cells[:-1], *[*cells[-1].split(maxsplit=1), ""][:2]]
    if len(cells) == 1 and (lost := re.match(r"(\S+)[\s,;|]+\S", cells[0])) and is_picture(lost[1]):
        raise document.error(f"expected {layout.separator!r} after the photo's name, as in the header", line)
    return cells + [""] * (width - len(cells))
