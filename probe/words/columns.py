"""A benchmark's file as columns of text. Most published ones have no header, so the numbers show where rows start."""

import hashlib
import re
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from store.errors import InvalidInputError
from store.inputs.tables import Dialect, TableFile, TableRow, parse_number
from store.inputs.text import clean_text

MAX_BYTES = 16 << 20
_SAMPLE_ROWS = 200
_SEPARATORS = "\t;|, "
# A score that is missing, a spreadsheet's error, or a mistyped number. None of them is a header.
_BAD_SCORE = re.compile(r"|-|\?|n/?a|nan|null|none|inf|#\w[\w/]*[!?]|#n/a|(about |ca\. ?|\W)?\d+([^\w ]\d+)?\W?")
WORD_HEADER = re.compile(r"(word|wort|noun|verb|item|term|concept|lemma)s?")
CLASS_HEADER = re.compile(r"((gold|semantic)[ _]?)?(class|category|label|group|cluster|klasse|kategorie)[ _]?\d?")
PAIR_HEADER = re.compile(r"(word|wort|term)[ _]?[12ab]")


@dataclass(frozen=True)
class BenchmarkTable:
    """`header` is in lower case, and blank where the file has none. `lines` are the rows' line numbers."""

    path: Path
    header: list[str]
    lines: list[int]
    columns: list[list[str]]

    def is_numeric(self, column: int) -> bool:
        return _mostly_numbers(self.columns[column])

    def data_columns(self) -> list[int]:
        """Those that are neither empty nor the rows' numbers."""
        first = self.columns[0]
        counts = first[0] in ("0", "1") and first == [str(int(first[0]) + row) for row in range(len(first))]
        numbered = self.is_numeric(0) and (counts or (any(self.header) and self.header[0] in ("", "id", "index")))
        return [column for column in range(int(numbered), len(self.columns)) if any(self.columns[column])]

    def find(self, name: str, option: str) -> int:
        """A column by its header, or by its number from 1."""
        if name.strip() and name.strip().lower() in self.header:
            return self.header.index(name.strip().lower())
        if name.isdecimal() and 1 <= int(name) <= len(self.columns):
            return int(name) - 1
        choices = self.describe(self.data_columns())
        raise InvalidInputError(f"{option} {name}: {self.path} has no such column. It has {choices}.")

    def describe(self, columns: list[int]) -> str:
        named = [f"{column + 1} ({self.header[column] or self.columns[column][0][:20]})" for column in columns[:12]]
        return ", ".join(named) + (", ..." if len(columns) > 12 else "")

    def digest(self) -> str:
        """The same for a published set however it was saved again."""
        rows = zip(*(self.columns[column] for column in self.data_columns()), strict=True)
        cells = (cell.lower() if (value := parse_number(cell)) is None else repr(value) for row in rows for cell in row)
        return hashlib.sha256("\t".join(cells).encode()).hexdigest()[:12]


def read_columns(path: Path) -> BenchmarkTable:
    rows = _read_rows(TableFile(path, MAX_BYTES, comments=True))
    width = max((len(cells) for _, cells in rows), default=0)
    header, rows = _take_header([TableRow(line, cells + [""] * (width - len(cells))) for line, cells in rows], width)
    if width < 2 or not rows:
        raise InvalidInputError(f"{path} has no rows of two words and a score, or of a word and its class.")
    columns = [[cells[column] for _, cells in rows] for column in range(width)]
    return BenchmarkTable(path, [name.lower() for name in header], [row.line for row in rows], columns)


def _read_rows(file: TableFile) -> list[TableRow]:
    if "\0" in file.text:
        raise file.error("it is not text. Save it as CSV in UTF-8")
    separator = file.usual_separator(_SEPARATORS)
    rows = file.rows(Dialect(separator, spaced=True)) if separator else []
    for line, cells in rows:
        if any("\n" in cell.strip() for cell in cells):
            raise file.error("a cell runs on to the next line. Close its quote", line)
    return [TableRow(line, list(map(clean_text, cells))) for line, cells in rows]


def _mostly_numbers(cells: list[str]) -> bool:
    filled = [cell for cell in cells if cell][:_SAMPLE_ROWS]
    return 2 * sum(parse_number(cell) is not None for cell in filled) >= len(filled) > 0


def _take_header(rows: list[TableRow], width: int) -> tuple[list[str], list[TableRow]]:
    """A header has names where the rows have numbers, or names a word and a class. What is above it is a title."""
    last = [cells for _, cells in rows[-_SAMPLE_ROWS:]]
    numeric = [column for column in range(width) if _mostly_numbers([cells[column] for cells in last])]
    usual = Counter(sum(map(bool, cells)) for cells in last).most_common(1)
    header, start = [""] * width, 0
    for place, (_, cells) in enumerate(rows[:12]):
        names = [cell.lower() for cell in cells]
        if any(parse_number(cells[column]) is not None for column in numeric[-1:]):
            break
        over_numbers = any(not _BAD_SCORE.fullmatch(names[column]) for column in numeric[-1:])
        labelled = any(map(WORD_HEADER.fullmatch, names)) and any(map(CLASS_HEADER.fullmatch, names))
        labelled = labelled or sum(bool(PAIR_HEADER.fullmatch(name)) for name in names) > 1
        if sum(map(bool, cells)) < 2:
            start += place == start
        elif labelled or (over_numbers and sum(map(bool, cells)) >= usual[0][0] - 1):
            if any(header) and not labelled and numeric != [0]:
                break  # A second header is more likely a row with a mistyped score.
            header, start = cells, place + 1
    return header, rows[start:]
