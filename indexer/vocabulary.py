"""The names that a detector may give to regions."""

import json
import re
from itertools import dropwhile
from pathlib import Path
from typing import NamedTuple

from store.errors import InvalidInputError, TooLargeError
from store.inputs.tables import Dialect, TableFile, header_key
from store.inputs.text import clean_text

DEFAULT_VOCABULARY = Path(__file__).parent / "data" / "vocabulary.txt"
MAX_NAMES = 50_000
MAX_NAME_LENGTH = 100

_MAX_BYTES = 16 << 20
_NUMBER = re.compile(r"(\d{1,9})(?:\.0)?")
_NUMBER_AND_NAME = re.compile(rf"{_NUMBER.pattern}(?:\s*[:.)]|\s)(.*)")
_NUMBER_HEADERS = ("id", "index", "idx", "classid", "labelid", "categoryid")
_NAME_HEADERS = ("displayname", "classname", "labelname", "categoryname", "name", "label", "class", "category")
_BACKGROUND = re.compile(r"_*(background|no[ _]attribute)_*", re.IGNORECASE)


class _Entry(NamedTuple):
    number: int | None
    name: str


def read_vocabulary(path: Path) -> list[str]:
    """One name a line, in order, or in the order of their numbers. Of a line's synonyms, the first is the name.

    Repeats stay, since a class is known by its place in the list.
    """
    file = TableFile(path, _MAX_BYTES, comments=True)
    is_json = path.suffix.lower() == ".json" or file.text.lstrip().startswith(("[", "{"))
    rows = _json_rows(file) if is_json else _table_rows(file)
    rows = [filled for cells in rows if (filled := [cell for cell in map(_first_synonym, cells) if cell])]
    if len(rows) > MAX_NAMES:
        raise TooLargeError(f"{path} holds more than {MAX_NAMES:,} names.")
    names = _by_number(path, rows) or [cells[0] for cells in rows]
    if all(name.isdigit() or header_key(name) in _NUMBER_HEADERS for name in names):
        raise InvalidInputError(f"{path} holds no names. Write one a line.")
    if max(map(len, names)) > MAX_NAME_LENGTH:
        raise TooLargeError(f"{path} must hold one name a line, each up to {MAX_NAME_LENGTH} characters.")
    return names


def without_background(names: list[str], classes: int) -> list[str]:
    """Lists of a network's classes come with and without a first or last line for the background."""
    if len(names) == classes + 1 and _BACKGROUND.fullmatch(names[0]):
        return names[1:]
    if len(names) == classes + 1 and _BACKGROUND.fullmatch(names[-1]):
        return names[:-1]
    return names


def _table_rows(file: TableFile) -> list[list[str]]:
    """Under a header, only the columns of the numbers and the names."""
    for header, dialect in file.possible_headers():
        keys = list(map(header_key, header.cells))
        names = [keys.index(key) for key in _NAME_HEADERS if key in keys]
        numbers = [keys.index(key) for key in (*_NUMBER_HEADERS, "") if key in keys]
        # Lower down, such words are more likely a class with its synonyms.
        if names and (numbers or header.line == file.lines[0][0]):
            rows = (file.fitted(row, len(keys), dialect, text_last=True) for row in file.rows_under(header, dialect))
            return [[cells[at] for at in (*numbers[:1], names[0])] for cells in rows]
    return [row.cells for row in file.rows(Dialect(file.usual_separator() or "\t", spaced=True))]


def _json_rows(file: TableFile) -> list[list[str]]:
    """A list of names, or an object from number to name or from name to number."""
    try:
        value = json.loads(file.text)
    except (ValueError, RecursionError) as error:
        raise InvalidInputError(f"{file.path} is not valid JSON ({error}).") from None
    if isinstance(value, list) and all(isinstance(name, str) for name in value):
        return [[name] for name in value]
    if isinstance(value, dict) and all(_NUMBER.fullmatch(str(number)) for number in value.values()):
        return [[str(number), name] for name, number in value.items()]
    if isinstance(value, dict) and all(key.isdigit() and isinstance(name, str) for key, name in value.items()):
        return [[number, name] for number, name in value.items()]
    raise InvalidInputError(f'{file.path} must hold one name a line, or JSON such as ["cat", "dog"].')


def _first_synonym(cell: str) -> str:
    synonyms = (clean_text(part.strip().strip('"')) for part in re.split(r"[,;\t|]", cell))
    return next(filter(None, synonyms), "")


def _entry(cells: list[str]) -> _Entry:
    """From `3,car`, `3 car` or `car,3`."""
    first, second = [*cells, ""][:2]
    if match := _NUMBER.fullmatch(first):
        return _Entry(int(match[1]), second)
    if match := _NUMBER.fullmatch(second):
        return _Entry(int(match[1]), first)
    if match := _NUMBER_AND_NAME.fullmatch(first):
        return _Entry(int(match[1]), _first_synonym(match[2]))
    return _Entry(None, first)


def _by_number(path: Path, rows: list[list[str]]) -> list[str]:
    """The names below any title, in the order of their numbers. Empty if the list is not numbered."""
    entries = list(map(_entry, rows))
    numbered = sorted((number, name) for number, name in entries if number is not None)
    if 2 * len(numbered) <= len(rows) or len(numbered) < 2 or (numbered[0][0] > 1 and len(numbered) < len(rows)):
        return []
    for entry in dropwhile(lambda each: each.number is None, entries):
        if entry.number is None:
            raise InvalidInputError(f"In {path}, '{entry.name}' has no number, unlike other lines.")
    lowest, named = min(numbered[0][0], 1), [(number, name) for number, name in numbered if name]
    for expected, (number, name) in enumerate(named, start=lowest):
        if number != expected:
            raise InvalidInputError(
                f"{path} gives '{name}' the number {number} where {expected} is next. "
                "Number the classes from 0 or 1 without gaps or repeats, or leave the numbers out."
            )
    return [name for _, name in named]
