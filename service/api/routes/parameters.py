"""The search options of service.search.queries as flat URL or form parameters. A new option appears here by itself."""

import operator
from collections.abc import Iterable
from functools import reduce
from types import UnionType
from typing import TYPE_CHECKING, Annotated, Any, Union, get_args, get_origin

from pydantic import BaseModel, Field, Strict, create_model
from pydantic.fields import FieldInfo

from service.search.queries import PatchFilter, SearchOptions, SearchQuery, from_json, numbers
from service.validation import Model, Request, parse

# A URL repeats `label` for each item.
_FLAT_NAMES = {"labels": "label"}


def _flat_fields(model: type[BaseModel]) -> dict[str, Any]:
    """The model's fields, with those of `filter` in its place."""
    fields: dict[str, Any] = {}
    for name, field in model.model_fields.items():
        if field.annotation is PatchFilter:
            fields |= _flat_fields(PatchFilter)
        else:
            annotation = _lenient(field.rebuild_annotation())
            fields[_FLAT_NAMES.get(name, name)] = (annotation, Field(field.default, description=field.description))
    return fields


def _lenient(annotation: Any) -> Any:
    """The same type and bounds, but not strict, since a URL's numbers arrive as text."""
    origin, arguments = get_origin(annotation), get_args(annotation)
    if origin is Annotated:
        base, rules = _lenient(arguments[0]), _without_strictness(arguments[1:])
        return Annotated[base, *rules] if rules else base
    if origin in (Union, UnionType):
        return reduce(operator.or_, map(_lenient, arguments))
    return origin[tuple(map(_lenient, arguments))] if origin is list else annotation


def _without_strictness(metadata: Iterable[Any]) -> list[Any]:
    rules = (rule for entry in metadata for rule in (entry.metadata if isinstance(entry, FieldInfo) else [entry]))
    return [rule for rule in rules if not isinstance(rule, Strict)]


def _nested(flat: BaseModel, model: type[Model], **replaced: Any) -> Model:
    given = {name: getattr(flat, name) for name in flat.model_fields_set} | replaced
    flat_names = {name: _FLAT_NAMES.get(name, name) for name in PatchFilter.model_fields}
    where = {name: given[flat_name] for name, flat_name in flat_names.items() if flat_name in given}
    return parse(model, {name: given[name] for name in model.model_fields if name in given} | {"filter": where})


if TYPE_CHECKING:  # A type checker cannot follow a base class that is made at run time.
    _OptionFields = Request
    _QueryFields = Request
else:
    _OptionFields = create_model("OptionFields", __base__=Request, **_flat_fields(SearchOptions))
    _QueryFields = create_model("QueryFields", __base__=Request, **_flat_fields(SearchQuery))


class FlatOptions(_OptionFields):
    def options(self) -> SearchOptions:
        return _nested(self, SearchOptions)


class FlatQuery(_QueryFields):
    span: list[str] = Field([], max_length=2, description="12,15 or span=12&span=15.")
    clauses: str | None = Field(None, description="In place of the caption's own: the POST route's list, as JSON.")

    def query(self) -> SearchQuery:
        span = numbers(",".join(self.span), int, 2, "span") if self.span else None
        return _nested(self, SearchQuery, span=span, clauses=from_json(self.clauses or "null", "clauses"))
