"""Users' tables as text, with any separator, a title above the header, empty rows, and with or without quoting.

`read_table` reads a table that has a header. A format that finds its rows in another way uses `TableFile`.
"""

import csv
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from store.errors import InvalidInputError
from store.inputs.text import read_text

SEPARATORS = "\t|;,"
"""In order of preference: the later ones are likelier to be part of a cell's text."""

_TITLE_LINES = 30
_SAMPLE_LINES = 500
_SAMPLE_CHARACTERS = 10_000
# Excel's first line, which names the separator, and the fences around text that was copied from Markdown.
_WRAPPING = re.compile(r'\A"?sep=.*|^```\w*[ \t]*$', re.IGNORECASE | re.MULTILINE)
_COMMENT = re.compile(r"^[ \t]*# .*", re.MULTILINE)
_FILE_NAME = re.compile(r"\w\.[a-z]\w{2,3}\b", re.IGNORECASE)
_NUMBER = re.compile(r"[-+]?(\d+[.,]?\d*|[.,]\d+)([eE][-+]?\d{1,2})?")


class TableRow(NamedTuple):
    """`line` is where the row starts in its file, counted from 1."""

    line: int
    cells: list[str]


@dataclass(frozen=True)
class Dialect:
    """`spaced` says that a space follows each separator, so that a quote after the space opens a quoted cell."""

    separator: str
    spaced: bool = False


def header_key(header: str) -> str:
    """What spellings of a header share: 'File Name' and 'file_name' both give 'filename'."""
    return re.sub(r"[\W_]", "", header.casefold())


def parse_number(cell: str) -> float | None:
    """With a decimal point or a decimal comma."""
    return float(cell.replace(",", ".")) if _NUMBER.fullmatch(cell) else None


def as_text(cell: str) -> str:
    """Users' text for a CSV file that we write. A spreadsheet would run a cell that starts like a formula."""
    return f"'{cell}" if cell.startswith(("=", "+", "-", "@", "\t", "\r")) else cell


class TableFile:
    """With `comments`, lines that start with '# ' count as empty."""

    def __init__(self, path: Path, max_bytes: int | None = None, comments: bool = False) -> None:
        self.path, self._max_bytes, self._comments = path, max_bytes, comments

    @cached_property
    def text(self) -> str:
        text = _WRAPPING.sub("", read_text(self.path, self._max_bytes))
        return _COMMENT.sub("", text) if self._comments else text

    @cached_property
    def lines(self) -> list[tuple[int, str]]:
        """The lines that hold anything, with their numbers."""
        return [(number, line) for number, line in enumerate(self.text.split("\n"), start=1) if line.strip()]

    def error(self, problem: str, line: int | None = None) -> InvalidInputError:
        return InvalidInputError(f"{self.path}{f', line {line}' if line else ''}: {problem.rstrip('.')}.")

    def possible_headers(self) -> Iterator[tuple[TableRow, Dialect]]:
        """Each of the first lines, split by each separator that gives it two cells or more."""
        for number, line in self.lines[:_TITLE_LINES]:
            for separator in SEPARATORS:
                if _filled(cells := _split_sample(line, separator)) > 1:
                    # After "| " a quote is part of the text; after ", " it opens a quoted cell.
                    spaced = separator in ",;" and line.count(separator + " ") == line.count(separator)
                    yield TableRow(number, [cell.strip() for cell in cells]), Dialect(separator, spaced)

    def usual_separator(self, separators: str = SEPARATORS) -> str | None:
        """The first of them that splits at least half of the lines."""
        sample = [line for _, line in self.lines[:_SAMPLE_LINES] if line.strip(SEPARATORS + ' "')]
        for separator in separators:
            if 2 * sum(_filled(_split_sample(line, separator)) > 1 for line in sample) >= len(sample) > 0:
                return separator
        return None

    def rows(self, dialect: Dialect, first_line: int = 1, quoted: bool = True) -> list[TableRow]:
        """Each row that holds anything, without empty cells at its end. Cells keep their spaces."""
        lines = self.text.split("\n")[first_line - 1 :]
        if dialect.separator == " ":
            lines = [line.strip() for line in lines]
        rows = self._quoted_rows(lines, dialect, first_line) if quoted else None
        if rows is None:
            rows = [TableRow(number, line.split(dialect.separator)) for number, line in enumerate(lines, first_line)]
        return [TableRow(number, kept) for number, cells in rows if (kept := _trimmed(cells))]

    def rows_under(self, header: TableRow, dialect: Dialect) -> list[TableRow]:
        """Without the header's repeats, which files that were joined have."""
        keys = list(map(header_key, header.cells))

        def repeats(cells: list[str]) -> bool:
            return len(cells) == len(keys) and all(header_key(c) == key for c, key in zip(cells, keys, strict=True))

        return [row for row in self.rows(dialect, header.line + 1) if not repeats(row.cells)]

    def fitted(self, row: TableRow, width: int, dialect: Dialect, text_last: bool = False) -> list[str]:
        """Exactly `width` cells, stripped. With `text_last`, further cells are the rest of the last one's text."""
        cells = row.cells
        if len(cells) > width:
            if not text_last:
                raise self.error(f"{len(cells)} cells under {width} headers. Put the text in quotes", row.line)
            cells = [*cells[: width - 1], (dialect.separator + " " * dialect.spaced).join(cells[width - 1 :])]
        return [cell.strip() for cell in cells] + [""] * (width - len(cells))

    def _quoted_rows(self, lines: list[str], dialect: Dialect, first_line: int) -> list[TableRow] | None:
        """None if the quotes are the text's own, as they mostly are between tabs, pipes and spaces."""
        separator = dialect.separator
        reader = csv.reader(
            (line + "\n" for line in lines), delimiter=separator, skipinitialspace=dialect.spaced, strict=True
        )
        rows, line = [], first_line
        try:
            for cells in reader:
                if any(_swallows_a_row(cell, separator) for cell in cells if "\n" in cell):
                    raise csv.Error("its quote is closed only in a later row")
                rows.append(TableRow(line, cells))
                line = first_line + reader.line_num
        except csv.Error as error:
            if separator in ",;":
                raise self.error(f'a quoted cell is malformed ({error}). Write a quote in one as ""', line) from None
            return None
        return rows


@dataclass(frozen=True)
class Table:
    """Each row has one stripped cell for each header."""

    file: TableFile
    header: list[str]
    rows: list[TableRow]

    def column(self, *names: str) -> int | None:
        """The column with the first of these headers that the table has, in any letter case or spacing."""
        keys = list(map(header_key, self.header))
        return next((keys.index(key) for key in map(header_key, names) if key in keys), None)


def read_table(path: Path, is_text_header: Callable[[str], bool], max_bytes: int | None = None) -> Table | None:
    """The table under the first line that has the header of its column of text, or None if no line has.

    `is_text_header` is given a `header_key`. In the last column, that text may hold separators without quotes.
    """
    file = TableFile(path, max_bytes)
    alone = [
        (TableRow(number, [line.strip(SEPARATORS + ' "')]), Dialect("\t")) for number, line in file.lines[:_TITLE_LINES]
    ]
    for header, dialect in (*file.possible_headers(), *alone):
        if any(is_text_header(header_key(cell)) for cell in header.cells):
            width, text_last = len(header.cells), is_text_header(header_key(header.cells[-1]))
            rows = file.rows_under(header, dialect)
            return Table(
                file, header.cells, [TableRow(r.line, file.fitted(r, width, dialect, text_last)) for r in rows]
            )
    return None


def _split_sample(line: str, separator: str) -> list[str]:
    return _trimmed(next(csv.reader([line[:_SAMPLE_CHARACTERS]], delimiter=separator, skipinitialspace=True)))


def _filled(cells: list[str]) -> int:
    return sum(bool(cell.strip()) for cell in cells)


def _trimmed(cells: list[str]) -> list[str]:
    return cells[: max((at + 1 for at, cell in enumerate(cells) if cell.strip()), default=0)]


def _swallows_a_row(cell: str, separator: str) -> bool:
    """Text may hold line breaks and commas, but its later lines hold no tabs, and no file's name before a comma."""
    later = cell.partition("\n")[2]
    return separator in later and (separator not in ",;" or bool(_FILE_NAME.search(later)))
