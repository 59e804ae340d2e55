"""Users' TOML and JSON files, checked against a model."""

import tomllib
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

from pydantic import BaseModel, ValidationError

from store.errors import InvalidInputError, NotFoundError
from store.inputs.text import read_text

Model = TypeVar("Model", bound=BaseModel)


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
