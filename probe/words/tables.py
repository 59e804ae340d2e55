"""A benchmark's file as columns of text, whatever its encoding, separator, line ends and title."""

import csv
import hashlib
import re
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from charset_normalizer import from_bytes

from store.errors import InvalidInputError, TooLargeError

MAX_BYTES = 16 << 20
_SEPARATORS = "\t;|, "
_NUMBER = re.compile(r"[-+]?(\d+[.,]?\d*|[.,]\d+)([eE][-+]?\d{1,2})?")
_NO_VALUE = {"", "-", "?", "na", "n/a", "#n/a", "nan", "null", "none", "inf"}
WORD_HEADER = re.compile(r"(word|wort|noun|verb|item|term|concept|lemma)s?")
CLASS_HEADER = re.compile(r"((gold|semantic)[ _]?)?(class|category|label|group|cluster|klasse|kategorie)[ _]?\d?")
PAIR_HEADER = re.compile(r"(word|wort|term)[ _]?[12ab]")
Row = tuple[int, list[str]]


def number(cell: str) -> float | None:
    return float(cell.replace(",", ".")) if _NUMBER.fullmatch(cell) else None


@dataclass(frozen=True)
class Table:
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
        cells = (cell.lower() if (value := number(cell)) is None else repr(value) for row in rows for cell in row)
        return hashlib.sha256("\t".join(cells).encode()).hexdigest()[:12]


def read_text(path: Path) -> str:
    if path.stat().st_size > MAX_BYTES:
        raise TooLargeError(f"{path} is over {MAX_BYTES >> 20} MB, the limit for a benchmark or a list of words.")
    text = from_bytes(path.read_bytes(), cp_isolation=["utf_8", "utf_16", "utf_32", "cp1252"], threshold=1.0).best()
    if text is None or "\0" in str(text):
        raise InvalidInputError(f"{path} is not text in a known encoding. Save it as CSV in UTF-8.")
    return str(text).lstrip("\ufeff")


def read_table(path: Path) -> Table:
    numbered = enumerate(re.split(r"\r\n|\r|\n", read_text(path).rstrip("\x1a")), start=1)
    lines = [(place, line) for place, line in numbered if line.strip() and not line.startswith("# ")]
    try:
        separator = max(_SEPARATORS, key=lambda separator: _regularity(_split(lines[:500], separator)))
        rows = _split(lines, separator, strict=True)
    except csv.Error as error:
        raise InvalidInputError(f"{path}, {error}") from error
    width = max((len(cells) for _, cells in rows), default=0)
    rows = [(place, cells + [""] * (width - len(cells))) for place, cells in rows]
    header, rows = _take_header(rows, width)
    if width < 2 or not rows:
        raise InvalidInputError(f"{path} has no rows of two words and a score, or of a word and its class.")
    columns = [[cells[column] for _, cells in rows] for column in range(width)]
    return Table(path, [name.lower() for name in header], [place for place, _ in rows], columns)


def _split(lines: list[tuple[int, str]], separator: str, strict: bool = False) -> list[Row]:
    """A line at a time, so that a stray quote cannot swallow the rows after it."""
    rows = []
    for place, line in lines:
        try:
            cells = next(csv.reader([line.strip(" ")], delimiter=separator, skipinitialspace=True, strict=strict))
        except csv.Error as error:
            raise csv.Error(f"line {place}: {error}. Is a quote left open?") from error
        if any(cells := [" ".join(cell.split()) for cell in cells]):
            rows.append((place, cells))
    return rows


def _regularity(rows: list[Row]) -> int:
    """A separator is plausible when it cuts nearly every row; the earliest such one wins."""
    return min(10 * sum(len(cells) > 1 for _, cells in rows) // max(len(rows), 1), 5)


def _mostly_numbers(cells: list[str]) -> bool:
    filled = [cell for cell in cells if cell]
    return 2 * sum(number(cell) is not None for cell in filled) >= len(filled) > 0


def _take_header(rows: list[Row], width: int) -> tuple[list[str], list[Row]]:
    """A header has names where the rows have numbers, or names a word and a class. What is above it is a title."""
    numeric = [column for column in range(width) if _mostly_numbers([cells[column] for _, cells in rows[-200:]])]
    usual = Counter(sum(map(bool, cells)) for _, cells in rows[-200:]).most_common(1)
    header, start = [""] * width, 0
    for place, (_, cells) in enumerate(rows[:12]):
        names = [cell.lower() for cell in cells]
        if any(number(cells[column]) is not None for column in numeric[-1:]):
            break
        over_numbers = any(names[column] not in _NO_VALUE for column in numeric[-1:])
        labelled = any(map(WORD_HEADER.fullmatch, names)) and any(map(CLASS_HEADER.fullmatch, names))
        labelled = labelled or sum(bool(PAIR_HEADER.fullmatch(name)) for name in names) > 1
        if sum(map(bool, cells)) < 2:
            start += place == start
        elif labelled or (over_numbers and sum(map(bool, cells)) >= usual[0][0] - 1):
            if any(header) and not labelled and numeric != [0]:
                break  # A second header is more likely a row with a mistyped score.
            header, start = cells, place + 1
    return header, rows[start:]
