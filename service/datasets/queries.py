"""What a search for every match asks."""

from typing import Any, Self

from pydantic import ConfigDict, Field, model_validator

from service import limits
from service.concepts.requests import Review
from service.search.fields import Flag, Number
from service.search.queries import MarkedQuery, MatchOptions
from service.search.wording import LIKELY
from service.validation import Request, parse


class FindQuery(MatchOptions, MarkedQuery):
    name: str | None = Field(
        None, max_length=limits.WORD_CHARACTERS, description="The class that the matches get. Left out: the word."
    )
    min_probability: Number = Field(LIKELY, ge=0, le=1, description="Only matches that are at least this likely.")

    @classmethod
    def of_concept(cls, name: str, **options: Any) -> Self:
        return parse(cls, options | {"caption": name, "span": (0, len(name)), "name": name})

    @model_validator(mode="after")
    def _name_is_not_blank(self) -> Self:
        if self.name is not None and not self.name.strip():
            raise ValueError("name must not be empty")
        return self


class FindRequest(Request):
    model_config = ConfigDict(json_schema_extra={"examples": [{"queries": [{"caption": "a [dog] on a couch"}]}]})

    queries: list[FindQuery] = Field(
        [], max_length=limits.FIND_QUERIES, fail_fast=True, description="Those of one name make one class."
    )
    masks: Flag = Field(False, description="Also outline each match. On a CPU this takes some seconds a photo.")
    review: Review | None = Field(None, description="A set of concepts. Without queries, each of them is a class.")
    finished_only: Flag = Field(False, description="Only the photos that are finished for every class.")

    @model_validator(mode="after")
    def _asks_for_something(self) -> Self:
        if not (self.queries or self.review):
            raise ValueError("give one or more queries, or a review")
        return self
