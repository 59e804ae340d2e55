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
    """The values of JSON or JSON Lines, each with its first line. Data frames write the id 12 as 12.0."""
    decoder, position, line = json.JSONDecoder(parse_float=_whole_or_float, strict=False), 0, 1
    while start := _FILLED.search(file.text, position):
        line += file.text.count("\n", position, start.start())
        try:
            value, position = decoder.raw_decode(file.text, start.start())
        except (ValueError, RecursionError) as error:
            raise file.error(f"this is not JSON ({error})", line) from None
        yield line, value
        line += file.text.count("\n", start.start(), position)


def _whole_or_float(text: str) -> float:
    return int(value) if (value := float(text)).is_integer() else value
