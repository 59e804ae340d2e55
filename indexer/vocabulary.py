"""The names that a detector may give to regions."""

import json
import re
from pathlib import Path

from store.errors import InvalidInputError, TooLargeError
from store.text import read_text

DEFAULT_VOCABULARY = Path(__file__).parent / "data" / "vocabulary.txt"
MAX_NAMES = 50_000
MAX_NAME_LENGTH = 100

_NUMBER_FIRST = re.compile(r'"?(?P<number>\d{1,9})(?:\.0)?"?(?:\s*[:.,;|)]|\s)(?P<name>.*)')
_NUMBER_SECOND = re.compile(r'(?P<name>[^,;|\t]+)[,;|\t]\s*"?(?P<number>\d{1,9})(?:\.0)?"?(?:\s*[,;|\t].*)?')
_HEADERS = ("id", "index")
_BACKGROUND = re.compile(r"_*(background|no[ _]attribute)_*", re.IGNORECASE)


def read_vocabulary(path: Path) -> list[str]:
    """One name a line, in order, or in the order of their numbers. Of a line's synonyms, the first is the name.

    Repeats stay, since a class is known by its place in the list.
    """
    text = read_text(path).strip()
    lines = _json_lines(path, text) if text.startswith(("[", "{")) else map(str.strip, text.split("\n"))
    entries = [line for line in lines if _name(line) and not line.lower().startswith(("# ", "sep="))]
    if len(entries) > MAX_NAMES:
        raise TooLargeError(f"{path} holds more than {MAX_NAMES:,} names.")
    names = _by_number(path, entries) or list(map(_name, entries))
    if all(name.isdigit() or name.lower() in _HEADERS for name in names):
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


def _name(line: str) -> str:
    cells = (" ".join(cell.strip().strip('"').split()) for cell in re.split(r"[,;\t|]", line))
    return next(filter(None, cells), "")


def _numbered(line: str) -> tuple[int, str] | None:
    match = _NUMBER_FIRST.fullmatch(line) or _NUMBER_SECOND.fullmatch(line)
    return (int(match["number"]), _name(match["name"])) if match else None


def _by_number(path: Path, lines: list[str]) -> list[str]:
    """The names of lines such as `3 car`, `3,car` or `car,3`, below any header. Empty if the list is not numbered."""
    entries = list(map(_numbered, lines))
    numbered = sorted(entry for entry in entries if entry)
    if 2 * len(numbered) <= len(lines) or len(numbered) < 2 or (numbered[0][0] > 1 and None in entries):
        return []
    first = next(at for at, entry in enumerate(entries) if entry)
    if None in entries[first:]:
        raise InvalidInputError(f"In {path}, '{lines[entries.index(None, first)]}' has no number, unlike other lines.")
    lowest, numbered = min(numbered[0][0], 1), [entry for entry in numbered if entry[1]]
    for expected, (number, name) in enumerate(numbered, start=lowest):
        if number != expected:
            raise InvalidInputError(
                f"{path} gives '{name}' the number {number} where {expected} is next. "
                "Number the classes from 0 or 1 without gaps or repeats, or leave the numbers out."
            )
    return [name for _, name in numbered]


def _json_lines(path: Path, text: str) -> list[str]:
    """A list of names, or an object from number to name or from name to number."""
    try:
        value = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise InvalidInputError(f"{path} is not valid JSON ({error}).") from None
    if isinstance(value, list) and all(isinstance(name, str) for name in value):
        return value
    if isinstance(value, dict) and all(isinstance(number, int) for number in value.values()):
        return [f"{number}\t{name}" for name, number in value.items()]
    if isinstance(value, dict) and all(key.isdigit() and isinstance(name, str) for key, name in value.items()):
        return [f"{number}\t{name}" for number, name in value.items()]
    raise InvalidInputError(f'{path} must hold one name a line, or JSON such as ["cat", "dog"].')
