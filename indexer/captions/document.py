"""A caption file as the formats see it. Each view of it is made once, when first asked for."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from store.errors import InvalidInputError
from store.text import read_text

Captioned = Iterator[tuple[str, str]]
"""A photo's name with one caption."""


@dataclass
class Document:
    path: Path
    column: str | None = None

    @cached_property
    def text(self) -> str:
        return read_text(self.path)

    @cached_property
    def lines(self) -> list[tuple[int, str]]:
        """The lines that hold anything, with their numbers."""
        return [(number, line) for number, line in enumerate(self.text.split("\n"), start=1) if line.strip()]

    @cached_property
    def values(self) -> list[Any]:
        """The JSON values in the file: one, one a line, or none if it is not JSON."""
        if not re.match(r'\s*(\{|\[\s*[{\]"\[])', self.text):
            return []
        decoder, gap, values, position = json.JSONDecoder(strict=False), re.compile(r"\s*"), [], 0
        try:
            while (space := gap.match(self.text, position)) and space.end() < len(self.text):
                value, position = decoder.raw_decode(self.text, space.end())
                values.append(value)
        except (ValueError, RecursionError) as error:
            raise self.error(f"it is not valid JSON ({error})") from None
        return values

    @property
    def sections(self) -> dict[str, Any]:
        """The file's one JSON object, if that is what it holds."""
        return self.values[0] if len(self.values) == 1 and isinstance(self.values[0], dict) else {}

    def error(self, problem: str, line: int | None = None) -> InvalidInputError:
        return InvalidInputError(f"{self.path}{f', line {line}' if line else ''}: {problem.rstrip('.')}.")

    def field(self, record: Any, key: str, place: str) -> Any:
        if not isinstance(record, dict) or record.get(key) is None:
            raise self.error(f"{place} has no '{key}'")
        return record[key]

    def texts(self, value: Any, place: str) -> list[str]:
        """A caption, a list of them, or nothing."""
        items = [item for item in (value if isinstance(value, list) else [value]) if item is not None]
        if not all(isinstance(item, str) for item in items):
            raise self.error(f"{place} has {value!r:.60} where a caption's text should be")
        return items

    def name(self, value: Any, place: str) -> str:
        """A file name or an id. Spreadsheets and pandas turn 42 into 42.0."""
        if re.fullmatch(r"\d+\.0", str(value).strip()):
            return str(value).strip().removesuffix(".0")
        if isinstance(value, bool) or not isinstance(value, str | int) or not str(value).strip():
            raise self.error(f"{place} has {value!r:.60} where a photo's name should be")
        return str(value).strip()
