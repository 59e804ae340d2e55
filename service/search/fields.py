"""The types of a request's fields."""

from typing import Annotated

from pydantic import AfterValidator, Field, WithJsonSchema

from service import limits
from service.search.dates import checked_date


def _array_of(kind: str, length: int) -> WithJsonSchema:
    """Client generators read this better than the prefixItems that a tuple would get."""
    return WithJsonSchema({"type": "array", "items": {"type": kind}, "minItems": length, "maxItems": length})


Whole = Annotated[int, Field(strict=True)]
Number = Annotated[float, Field(strict=True, allow_inf_nan=False)]
Flag = Annotated[bool, Field(strict=True)]
Span = Annotated[tuple[Whole, Whole], _array_of("integer", 2)]
Corners = Annotated[tuple[Number, Number, Number, Number], _array_of("number", 4)]
Name = Annotated[str, Field(max_length=limits.NAME_CHARACTERS)]
Caption = Annotated[str, Field(min_length=1, max_length=limits.CAPTION_CHARACTERS)]
Date = Annotated[str, Field(max_length=19), AfterValidator(checked_date)]
Marks = Annotated[list[Annotated[Whole, Field(ge=0, le=1 << 62)]], Field(max_length=limits.MARKS, fail_fast=True)]
