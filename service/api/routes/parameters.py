"""Search options as flat query or form parameters."""

from typing import Any

from fastapi import UploadFile
from pydantic import Field

from service import limits
from service.schemas import Name, Request, SearchOptions, SearchQuery, numbers, parse

_FILTERS = ("root", "folder", "min_confidence")


class FlatOptions(Request):
    k: int = Field(10, ge=1, le=limits.K)
    offset: int = Field(0, ge=0, le=limits.OFFSET)
    label: list[Name] = Field([], max_length=limits.FILTER_LABELS, description="May be repeated.")
    root: Name | None = None
    folder: Name | None = None
    min_confidence: float | None = Field(None, ge=0, le=1)
    per_photo: int | None = Field(None, ge=1)
    max_overlap: float = Field(0.5, ge=0, le=1)
    exact: bool = False

    def nested(self) -> dict[str, Any]:
        where = {"labels": self.label, **{name: getattr(self, name) for name in _FILTERS}}
        return {name: where if name == "filter" else getattr(self, name) for name in SearchOptions.model_fields}

    def options(self) -> SearchOptions:
        return parse(SearchOptions, self.nested())


class FlatQuery(FlatOptions):
    caption: str = Field(min_length=1, max_length=limits.CAPTION_CHARACTERS)
    word: str | None = Field(None, max_length=limits.WORD_CHARACTERS)
    occurrence: int | None = Field(None, ge=1)
    span: list[str] = Field([], max_length=2, description="12,15 or span=12&span=15.")
    context: float = Field(1, ge=0, le=4)

    def query(self) -> SearchQuery:
        span = numbers(",".join(self.span), int, 2, "span") if self.span else None
        fields = self.model_dump(include={"caption", "word", "occurrence", "context"})
        return parse(SearchQuery, {**self.nested(), **fields, "span": span})


class PhotoQuery(FlatOptions):
    photo: UploadFile
    box: str | None = Field(None, max_length=200, description="x1,y1,x2,y2. Left out: the most confident region.")
