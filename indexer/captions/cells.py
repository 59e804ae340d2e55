"""Splitting lines into cells, for files that may or may not follow CSV's quoting."""

import csv
import re

from indexer.captions.document import Document
from indexer.captions.names import is_picture

SEPARATORS = "\t|;,"
Rows = list[tuple[int, list[str]]]


def split_rows(document: Document, lines_above: int, separator: str, spaced: bool = False) -> Rows:
    """Each row that holds anything, with its line's number, and without empty cells at its end.

    `spaced` says that a space follows each separator.
    """
    lines = [line + "\n" for line in document.text.split("\n")[lines_above:]]
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=spaced, strict=True)
    rows, first = [], lines_above + 1
    try:
        for cells in reader:
            if any(_holds_a_row(cell, separator) for cell in cells if "\n" in cell):
                raise csv.Error("its quote is closed only in a later row")
            rows.append((first, cells))
            first = lines_above + reader.line_num + 1
    except csv.Error as error:
        if separator in ",;":
            raise document.error(f'a quoted cell is malformed ({error}). Write a quote in one as ""', first) from None
        # Tabs and pipes are mostly written without quoting, so these quotes are the captions' own.
        rows = list(enumerate((line.split(separator) for line in lines), start=lines_above + 1))
    return [(number, kept) for number, cells in rows if (kept := trimmed(cells))]


def trimmed(cells: list[str]) -> list[str]:
    return cells[: max((at + 1 for at, cell in enumerate(cells) if cell.strip()), default=0)]


def _holds_a_row(cell: str, separator: str) -> bool:
    later = cell.partition("\n")[2]
    return separator in later and (separator in "\t|" or any(map(is_picture, re.split(r"[\s,;#]", later))))
