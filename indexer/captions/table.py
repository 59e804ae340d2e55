"""Separated values: Kaggle's captions.txt and results.csv, Hugging Face's metadata.csv, a spreadsheet's export."""

import csv
import re
from collections.abc import Iterator
from dataclasses import dataclass

from indexer.captions.cells import SEPARATORS, split_rows, trimmed
from indexer.captions.columns import caption_columns, has_usual_caption, name_column, plain
from indexer.captions.document import Captioned, Document
from indexer.captions.names import is_picture

_TITLE_LINES = 30


@dataclass(frozen=True)
class _Layout:
    headers: list[str]
    name_at: int
    separator: str
    spaced: bool
    lines_above: int
    has_header: bool = True


def recognises(document: Document) -> bool:
    return _layout(document) is not None


def read(document: Document) -> Captioned:
    layout = _layout(document)
    assert layout
    wanted = caption_columns(document, layout.headers, layout.name_at)
    headers = list(map(plain, layout.headers))
    for line, cells in split_rows(document, layout.lines_above, layout.separator, layout.spaced):
        if len(cells) == len(headers) and plain(cells[0]) == headers[0] and list(map(plain, cells)) == headers:
            continue  # Files that were joined repeat their header.
        cells = _fit(document, layout, cells, wanted, line)
        for caption in filter(str.strip, (cells[at] for at in wanted)):
            if not cells[layout.name_at].strip():
                raise document.error(f"the caption {caption!r:.60} has no photo's name beside it", line)
            yield document.name(cells[layout.name_at], f"line {line}"), caption


def _layout(document: Document) -> _Layout | None:
    """The header is a line with a column that names photos; a title above it may look like one too."""
    layouts = list(_possible_layouts(document))
    usual = (layout for layout in layouts if layout.has_header and has_usual_caption(layout.headers))
    return next(usual, layouts[0] if layouts else None)


def _possible_layouts(document: Document) -> Iterator[_Layout]:
    for number, line in document.lines[:_TITLE_LINES]:
        for separator in SEPARATORS:
            cells = trimmed(next(csv.reader([line[:10_000]], delimiter=separator, skipinitialspace=True)))
            if sum(bool(cell.strip()) for cell in cells) < 2:
                continue
            # After Kaggle's "| " a quote is part of the caption; after ", " it opens a quoted cell.
            spaced = separator in ",;" and line.count(separator + " ") == line.count(separator)
            if is_picture(cells[0].strip()):
                yield _Layout(["image", "caption"], 0, separator, spaced, number - 1, has_header=False)
                return
            if (name_at := name_column(cells)) is not None:
                yield _Layout(cells, name_at, separator, spaced, number)


def _fit(document: Document, layout: _Layout, cells: list[str], wanted: list[int], line: int) -> list[str]:
    """One cell for each header."""
    width = len(layout.headers)
    if len(cells) > width:
        if not layout.has_header:
            raise document.error(f"it has {len(cells)} cells. Add a first line that names them: image,caption", line)
        if wanted != [width - 1]:
            raise document.error(f"{len(cells)} cells under {width} headers. Put the captions in quotes", line)
        return [*cells[: width - 1], (layout.separator + " " * layout.spaced).join(cells[width - 1 :])]
    if len(cells) == width - 1 and plain(layout.headers[-2]) == "commentnumber":
        # One row of the published results.csv lacks its second pipe.
        return [*cells[:-1], *[*cells[-1].split(maxsplit=1), ""][:2]]
    if len(cells) == 1 and (lost := re.match(r"([^\s,;|]+)[\s,;|]+\S", cells[0])) and is_picture(lost[1]):
        raise document.error(f"expected {layout.separator!r} after the photo's name, as in the header", line)
    return cells + [""] * (width - len(cells))
