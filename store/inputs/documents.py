"""Users' TOML and JSON files."""

import json
import re
import tomllib
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError

from store.errors import InvalidInputError, NotFoundError
from store.inputs.tables import TableFile
from store.inputs.text import read_text

Model = TypeVar("Model", bound=BaseModel)

_FILLED = re.compile(r"\S")
_CLOSED_STRINGS = re.compile(r'(?:[^"]|"(?:[^"\\\n]|\\.)*+")*+')  # Up to a quote that its line does not close.
_ENTRY = re.compile(r"[^\s,]")


def read_document(model: type[Model], path: Path, parse: Callable[[str], object] = tomllib.loads) -> Model:
    if not path.is_file():
        raise NotFoundError(f"There is no file at {path}.")
    try:
        fields = parse(read_text(path))
    except (ValueError, RecursionError) as error:
        raise InvalidInputError(f"{path} cannot be read: {error}") from error
    return checked(model, fields, str(path))


def checked(model: type[Model], fields: object, source: str) -> Model:
    try:
        return model.model_validate(fields)
    except ValidationError as error:
        unknown = f"there is no such key (the keys are {', '.join(model.model_fields)})"
        faults = (
            f"{'.'.join(map(str, fault['loc'])) or 'content'}: "
            + (unknown if fault["type"] == "extra_forbidden" else fault["msg"].removeprefix("Value error, "))
            for fault in error.errors()[:5]
        )
        raise InvalidInputError(f"{source}: {'; '.join(faults)}.") from None


def json_values(file: TableFile) -> Iterator[tuple[int, Any]]:
    """The values of JSON or JSON Lines, each with its first line. A list over several lines gives its entries."""
    text, position, line = file.text, 0, 1
    decoder = json.JSONDecoder(parse_float=_whole_or_float, strict=False)  # Data frames write the id 12 as 12.0.
    list_end = 0  # Of the list whose entries are being read.
    while start := (_ENTRY if position < list_end else _FILLED).search(text, position):
        line += text.count("\n", position, start.start())
        position = start.start()
        if position == list_end - 1:
            position += 1
            continue
        try:
            value, end = decoder.raw_decode(text, position)
        except json.JSONDecodeError as error:
            line += text.count("\n", position, _fault_position(error, position))
            raise file.error("this is not JSON. Look for a stray or missing comma, quote or bracket", line) from None
        except (ValueError, RecursionError) as error:
            raise file.error(f"this is not JSON ({error})", line) from None
        breaks = text.count("\n", position, end)
        if isinstance(value, list) and breaks and position >= list_end:
            position, list_end = position + 1, end
        else:
            yield line, value
            position, line = end, line + breaks


def _fault_position(error: json.JSONDecodeError, start: int) -> int:
    """The decoder stops at what follows a stray comma or an unfinished line, often on a later line."""
    text, position = error.doc, error.pos
    closed = _CLOSED_STRINGS.match(text, start, position)
    if closed and closed.end() < position:
        return closed.end()
    if text[start] == "{" and (next_object := text.find("\n{", start, position + 1)) >= 0:
        position = next_object
    elif not error.msg.startswith("Expecting ','") and text[position : position + 1] not in "]}":
        return position
    return start + len(text[start:position].rstrip())


def _whole_or_float(text: str) -> float:
    return int(value) if (value := float(text)).is_integer() else value
