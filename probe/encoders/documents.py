"""Users' TOML and JSON files, checked against a model."""

import tomllib
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

from charset_normalizer import from_bytes
from pydantic import BaseModel, ValidationError

from store.errors import InvalidInputError, NotFoundError

Model = TypeVar("Model", bound=BaseModel)


def read_document(model: type[Model], path: Path, parse: Callable[[str], object] = tomllib.loads) -> Model:
    if not path.is_file():
        raise NotFoundError(f"There is no file at {path}.")
    text = from_bytes(path.read_bytes(), cp_isolation=["utf_8", "utf_16", "utf_32", "cp1252"], threshold=1.0).best()
    if text is None:
        raise InvalidInputError(f"{path} is not text in a known encoding. Save it as UTF-8.")
    try:
        fields = parse(str(text).replace("\r\n", "\n").replace("\r", "\n"))
    except ValueError as error:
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
