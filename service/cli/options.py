"""A schema's fields as a command's options, so that each is declared once. A new field appears here by itself."""

import inspect
from collections.abc import Callable, Collection, Iterator
from pathlib import Path
from types import NoneType
from typing import Annotated, Any, TypeVar, get_args, get_origin

import typer
from pydantic import BaseModel
from pydantic.fields import FieldInfo

from service.search.clauses import Clause
from service.search.queries import PatchFilter, from_json
from store.checked_ids import number_in
from store.errors import InvalidInputError

Command = TypeVar("Command", bound=Callable[..., None])

_FLAGS = {"k": ("-k", "--k"), "labels": ("--label",)}
_MARKS = ("right", "wrong")
_HOW_TO_LIST = {"labels": " May be repeated."} | dict.fromkeys(_MARKS, " Ids such as 12,40; may be repeated.")
_METAVARS = {"labels": "<str>", "clauses": "<json>"} | dict.fromkeys(_MARKS, "<ids>")
_NO_OPTION = ("caption", "span", "checked")


def checked_picture(path: Path | None) -> Path | None:
    if path:
        from service.pictures.sheet import require_sheet_name

        require_sheet_name(path)
    return path


SheetOption = Annotated[
    Path | None, typer.Option(callback=checked_picture, help="Also draw the answer into this .png, .jpg or .webp.")
]


def options_of(model: type[BaseModel], without: Collection[str] = ()) -> Callable[[Command], Command]:
    """Gives a command the model's fields, after its arguments. It gets them as `**options`, for `as_fields`."""

    def decorate(command: Command) -> Command:
        declared = inspect.signature(command).parameters.values()
        first = [each for each in declared if each.kind is each.POSITIONAL_OR_KEYWORD]
        last = [each for each in declared if each.kind is each.KEYWORD_ONLY]
        derived = [_parameter(name, field) for name, field in _flat(model) if name not in (*_NO_OPTION, *without)]
        parameters = [*first, *derived, *last]
        command.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
        command.__annotations__ = {each.name: each.annotation for each in parameters}
        return command

    return decorate


def as_fields(options: dict[str, Any]) -> dict[str, Any]:
    """In the shape of the schema, which then checks them."""
    given = {name: value for name, value in options.items() if value is not None}
    given |= {name: _patch_ids(name, given[name]) for name in _MARKS if name in given}
    if "clauses" in given:
        given["clauses"] = from_json(given["clauses"], "--clauses")
    where = {name: given.pop(name) for name in PatchFilter.model_fields if name in given}
    return given | ({"filter": where} if where else {})


def _flat(model: type[BaseModel]) -> Iterator[tuple[str, FieldInfo]]:
    for name, field in model.model_fields.items():
        yield from _flat(PatchFilter) if field.annotation is PatchFilter else [(name, field)]


def _parameter(name: str, field: FieldInfo) -> inspect.Parameter:
    kind = _plain_type(field.annotation)
    flags = _FLAGS.get(name, (f"--{name.replace('_', '-')}",))
    option = typer.Option(*flags, metavar=_METAVARS.get(name), help=f"{field.description}{_HOW_TO_LIST.get(name, '')}")
    default = None if field.default == [] else field.default
    annotation = Annotated[kind | None if default is None else kind, option]  # type: ignore[valid-type]
    return inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=default, annotation=annotation)


def _plain_type(annotation: Any) -> Any:
    """Without None and the schema's rules. A list's items are read as text, and one of objects as JSON."""
    if annotation == list[Clause]:
        return str
    if get_origin(annotation) is list:
        return list[str]
    inner = [each for each in get_args(annotation) if each is not NoneType]
    return _plain_type(inner[0]) if inner else annotation


def _patch_ids(name: str, values: list[str]) -> list[int | str]:
    try:
        parts = [part for value in values for part in value.replace(",", " ").split()]
        return [int(part) if number_in(part) is None else part for part in parts]
    except ValueError:
        raise InvalidInputError(f"--{name} takes the ids of patches, such as 12,40.") from None
