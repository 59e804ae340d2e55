"""A caption file as the formats see it. Each view of it is made once, when first asked for."""

import ast
import json
import math
import re
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from typing import Any

from store.inputs.documents import json_values
from store.inputs.tables import TableFile
from store.inputs.text import clean_text

Captioned = Iterator[tuple[str, str]]
"""A photo's name with one caption."""
Record = dict[str, Any]

_STRING = re.compile(r""""(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'""", re.DOTALL)
# As JSON and Python write a list of strings. NumPy leaves the commas out.
_LIST = re.compile(rf"\s*\[\s*(?:(?:{_STRING.pattern}|None|null|nan)\s*(?:,\s*)?)*\]\s*", re.DOTALL)
_TEXT_KEYS = ("caption", "raw", "text")


class Document(TableFile):
    """`column` and `photo_column` are the user's choices, if any."""

    def __init__(self, path: Path, column: str | None = None, photo_column: str | None = None) -> None:
        super().__init__(path)
        self.column, self.photo_column = column, photo_column

    @cached_property
    def records(self) -> list[Record]:
        """The file's JSON objects: one, a list of them or one a line. There are none if it is not JSON."""
        values = [value for _, value in json_values(self)] if re.match(r'\s*(\{|\[\s*[{\]"\[])', self.text) else []
        return self.objects([record for value in values for record in (value if isinstance(value, list) else [value])])

    def objects(self, records: list[Any]) -> list[Record]:
        for number, record in enumerate(records, start=1):
            if not isinstance(record, dict):
                raise self.error(f'record {number} is not an object such as {{"file_name": "a.jpg", "text": "A cat"}}')
        return records

    @property
    def sections(self) -> Record:
        """The file's one JSON object, if that is what it holds."""
        return self.records[0] if len(self.records) == 1 and self.text.lstrip()[0] == "{" else {}

    def field(self, record: Any, key: str, place: str) -> Any:
        if not isinstance(record, dict) or record.get(key) is None:
            raise self.error(f"{place} has no '{key}'")
        return record[key]

    def texts(self, value: Any, place: str) -> list[str]:
        """A caption, a list of them, such a list written out in one cell, or nothing."""
        if isinstance(value, dict):
            value = next((value[key] for key in _TEXT_KEYS if key in value), value)
        if value is None or (isinstance(value, float) and math.isnan(value)):
            return []
        if isinstance(value, list) and not any(isinstance(item, list) for item in value):
            return [text for item in value for text in self.texts(item, place)]
        if not isinstance(value, str):
            raise self.error(f"{place} has {value!r:.60} where a caption's text should be")
        is_list = "[" in value and _LIST.fullmatch(clean_text(value))
        return list(map(_unquoted, _STRING.findall(value))) if is_list else [value]

    def name(self, record: Any, key: str, place: str) -> str:
        """A file name or an id. Spreadsheets and pandas turn 42 into 42.0."""
        value = self.field(record, key, place)
        if isinstance(value, dict):  # The Image feature of Hugging Face datasets.
            value = self.field(value, "path", place)
        name = str(value).replace("\0", "").strip()
        if re.fullmatch(r"\d+\.0", name):
            return name.removesuffix(".0")
        if isinstance(value, bool) or not isinstance(value, str | int) or not name:
            raise self.error(f"{place} has {value!r:.60} where one photo's name should be")
        return name


def _unquoted(literal: str) -> str:
    try:
        return str(json.loads(literal, strict=False) if literal[0] == '"' else ast.literal_eval(literal))
    except (ValueError, SyntaxError):
        return literal[1:-1]
