"""A user's file of queries, each with the name of its class."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from service import limits
from service.datasets.queries import FindQuery
from service.search.words import pointed_at
from service.validation import parse
from store.errors import InvalidInputError, TooLargeError
from store.inputs.documents import json_values
from store.inputs.tables import Table, TableFile, parse_number, read_table
from store.inputs.text import clean_text

_MAX_BYTES = 4 << 20
_HEADERS = {
    "caption": ("query", "queries", "caption", "prompt", "text", "description"),
    "name": ("class", "class name", "name", "category", "label"),
    "word": ("word",),
    "min_probability": ("min probability", "probability", "threshold"),
    "context": ("context",),
    "right": ("right",),
    "wrong": ("wrong",),
}
_MARKS = ("right", "wrong")
# A spreadsheet writes the id 1200 like this, and a person the ids 1 and 200.
_THOUSANDS = re.compile(r"[1-9]\d{0,2}([,\u00a0\u202f]\d{3})+")
_HOW = "Give the file a header line such as: class,query"
Entry = tuple[int | str, object]
"""A line's number, or a place in a list, and the fields there."""


def read_find_queries(path: Path) -> list[FindQuery]:
    """A table with the columns class and query, a list with one query a line, or the API's queries as JSON."""
    file, queries = TableFile(path, _MAX_BYTES, comments=True), []
    for place, fields in _entries(file):
        try:
            queries.append(parse(FindQuery, fields))
            pointed_at(queries[-1])
        except InvalidInputError as error:
            raise (
                file.error(str(error), place) if isinstance(place, int) else file.error(f"{place}: {error}")
            ) from None
        if len(queries) > limits.FIND_QUERIES:
            raise TooLargeError(f"{path} holds more than {limits.FIND_QUERIES:,} queries. Split it.")
    if not queries:
        raise file.error("there are no queries in it")
    return queries


def _entries(file: TableFile) -> Iterator[Entry]:
    if file.path.suffix.lower() in (".json", ".jsonl", ".ndjson"):
        return _json_entries(file)
    table = read_table(file.path, _HEADERS["caption"].__contains__, _MAX_BYTES)
    if table:
        return _table_entries(table)
    if separator := file.usual_separator():  # The first cell may be a class, or the start of a caption.
        raise file.error(f"its lines are divided by {separator!r}, but no column is called 'query'. {_HOW}")
    return ((line, {"caption": clean_text(text)}) for line, text in file.lines)


def _table_entries(table: Table) -> Iterator[Entry]:
    columns = {field: at for field, headers in _HEADERS.items() if (at := table.column(*headers)) is not None}
    for line, cells in table.rows:
        texts = {field: clean_text(cells[at]) for field, at in columns.items() if cells[at]}
        if texts and "caption" not in texts:
            raise table.file.error("the query is empty", line)
        for marks in (cells[columns[field]] for field in _MARKS if field in columns):
            if _THOUSANDS.fullmatch(marks):
                raise table.file.error(f"'{marks}' could be one patch id or several. Separate ids with spaces", line)
        if texts:
            yield line, {field: _value(field, text) for field, text in texts.items()}


def _value(field: str, text: str) -> Any:
    """Text that is no number is left as it is, for the schema to refuse."""
    if field in _MARKS:
        ids = (part.removesuffix(".0") for part in text.replace(",", " ").replace(";", " ").split())
        return [int(part) if part.isdecimal() else part for part in ids]
    if field in ("min_probability", "context") and (number := parse_number(text.removesuffix("%").strip())) is not None:
        return number / 100 if text.endswith("%") else number
    return text


def _json_entries(file: TableFile) -> Iterator[Entry]:
    for line, value in json_values(file):
        listed = value.get("queries", [value]) if isinstance(value, dict) else value
        for number, fields in enumerate(listed if isinstance(listed, list) else [listed], start=1):
            if isinstance(fields, dict) and isinstance(fields.get("name"), str):
                fields["name"] = clean_text(fields["name"])  # Else "dog " would be a class beside "dog".
            yield f"query {number} of the list" if isinstance(listed, list) and listed[1:] else line, fields
