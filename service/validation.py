"""Checking a request's fields, and saying what is wrong with them in plain sentences."""

from collections.abc import Mapping, Sequence
from itertools import islice
from typing import Any, Self, TypeVar

from pydantic import BaseModel, ConfigDict, Field, ValidationError, WrapValidator, model_validator

from store.errors import InvalidInputError

Model = TypeVar("Model", bound=BaseModel)
Place = list[str | int]

DEFERRED = WrapValidator(lambda fields, _: fields)
"""Leaves a value for a later `parse`. SkipValidation would also drop its model's name from the OpenAPI file."""

_FAULTS_REPORTED = 5
_LONGEST_NAME = 80
# By pydantic's error type or, failing that, by the type's first word.
_PREDICATES = {
    "missing": "is missing",
    "extra_forbidden": "is not a known field",
    "greater_than": "must be more than {gt}",
    "greater_than_equal": "must be at least {ge}",
    "less_than": "must be less than {lt}",
    "less_than_equal": "must be at most {le}",
    "finite_number": "must be a finite number",
    "string_too_short": "must not be empty",
    "string_too_long": "must have at most {max_length} characters",
    "string_unicode": "must be valid Unicode text",
    "string_pattern_mismatch": "is not in the expected form",
    "too_short": "must hold {min_length} or more items",
    "too_long": "must hold {max_length} or fewer items",
    "literal_error": "must be {expected}",
    "json_invalid": "is not valid JSON",
    "bool": "must be true or false",
    "date": "must be a date such as 2024-07-01",
    "datetime": "must be a date such as 2024-07-01, or a time such as 2024-07-01T18:30:00",
    "dict": "must be a JSON object",
    "float": "must be a number",
    "int": "must be a whole number",
    "is": "must be a file",
    "list": "must be a list",
    "model": "must be a JSON object",
    "string": "must be text",
    "tuple": "must be a list",
}


class Request(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    @model_validator(mode="before")
    @classmethod
    def _limit_unknown_fields(cls, fields: Any) -> Any:
        """Pydantic builds an error for each unknown field, which takes seconds for a few megabytes of them."""
        if not isinstance(fields, dict) or len(fields) <= _FAULTS_REPORTED:
            return fields
        known = cls.model_fields
        unknown = islice((name for name in fields if name not in known), _FAULTS_REPORTED)
        return {name: fields[name] for name in (*known, *unknown) if name in fields}


class Fault(BaseModel):
    place: Place = Field(description='The way to the field, such as ["queries", 2, "word"]. Positions count from 0.')
    message: str

    def __str__(self) -> str:
        item, _ = _split(self.place)
        return f"{_dotted(item)}: {self.message}" if item else self.message


class InvalidFieldsError(InvalidInputError):
    """A refusal that knows which fields caused it."""

    def __init__(self, faults: Sequence[Fault]) -> None:
        super().__init__(faults)
        self.faults = list(faults)

    def __str__(self) -> str:
        return " ".join(map(str, self.faults))

    @classmethod
    def from_pydantic(cls, errors: Sequence[Mapping[str, Any]], outer_steps: int = 0) -> Self:
        """`outer_steps` of each place are left out: FastAPI begins them with "body" or "query"."""
        return cls([_fault(list(error["loc"][outer_steps:]), error) for error in errors[:_FAULTS_REPORTED]])

    @classmethod
    def within(cls, place: Place, error: InvalidInputError) -> Self:
        """The error of one item of a list, as an error of the whole request."""
        faults = error.faults if isinstance(error, InvalidFieldsError) else [Fault(place=[], message=str(error))]
        return cls([Fault(place=[*place, *fault.place], message=fault.message) for fault in faults])


def parse(model: type[Model], fields: object) -> Model:
    try:
        return model.model_validate(fields)
    except ValidationError as error:
        raise InvalidFieldsError.from_pydantic(error.errors(include_url=False, include_input=False)) from None


def _fault(place: Place, error: Mapping[str, Any]) -> Fault:
    """The sentence never repeats the value, which may be large or private."""
    kind, context = error["type"], error.get("ctx", {})
    place = [] if kind == "json_invalid" else [step if isinstance(step, int) else _shortened(step) for step in place]
    item, field = _split(place)
    if kind == "value_error":  # One of our own validators wrote it.
        sentence = str(context["error"]).rstrip(".")
        return Fault(place=place, message=f"{_dotted(field)}: {sentence}." if field else f"{_capital(sentence)}.")
    predicate = _PREDICATES.get(kind) or _PREDICATES.get(kind.partition("_")[0], "is not valid")
    bounds = {name: f"{value:g}" if isinstance(value, float) else value for name, value in context.items()}
    subject = _dotted(field) or ("This item" if item else "The request")
    return Fault(place=place, message=f"{subject} {predicate.format_map(bounds)}.")


def _split(place: Place) -> tuple[Place, Place]:
    """The way to the innermost list item, and the way on from there."""
    stop = max((number + 1 for number, step in enumerate(place) if isinstance(step, int)), default=0)
    return place[:stop], place[stop:]


def _dotted(place: Place) -> str:
    return ".".join(map(str, place))


def _shortened(name: str) -> str:
    return name if len(name) <= _LONGEST_NAME else f"{name[:_LONGEST_NAME]}..."


def _capital(sentence: str) -> str:
    return sentence[:1].upper() + sentence[1:]
