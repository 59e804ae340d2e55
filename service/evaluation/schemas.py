"""An evaluation's request and its result."""

from typing import Annotated, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, field_validator, model_validator

from service import limits
from service.search.fields import Corners, Flag, Name, Span, Whole
from service.search.queries import WordQuery
from service.validation import Request
from store.checked_ids import number_in

GalleryName = Literal["targets", "collection"]


class EvaluationQuery(WordQuery):
    """The expected patch is `patch_id`, or the region of `image` that overlaps `box` most."""

    patch_id: Whole | str | None = Field(None, description="A `checked_id` is refused by another collection.")
    image: Name | None = None
    root: Name | None = Field(None, description="Needed only where several roots hold that image.")
    box: Corners | None = None
    line: Whole | None = Field(None, ge=1, description="Where it stands in its file. Its outcome repeats this.")

    @field_validator("patch_id", mode="before")
    @classmethod
    def _is_an_id(cls, written: object) -> object:
        if written is None or type(written) is int or (isinstance(written, str) and number_in(written) is not None):
            return written
        raise ValueError('must be a whole number, or an id with its check letters such as "4211kqx"')

    @model_validator(mode="after")
    def _names_one_target(self) -> Self:
        by_box = self.image is not None and self.box is not None
        if by_box == (self.patch_id is not None) or (self.image is None) != (self.box is None):
            raise ValueError("give either patch_id, or image and box")
        return self


class EvaluationRequest(Request):
    model_config = ConfigDict(json_schema_extra={"examples": [{}]})

    queries: list[EvaluationQuery] | None = Field(
        None,
        min_length=1,
        max_length=limits.EVALUATION_QUERIES,
        fail_fast=True,
        description="Left out: the held-out pairs.",
    )
    ks: list[Annotated[Whole, Field(ge=1, le=limits.K)]] = Field([1, 5, 10], min_length=1, max_length=20)
    gallery: GalleryName = "targets"
    pairs: Whole = Field(1000, ge=1, le=limits.EVALUATION_QUERIES, description="How many held-out pairs at most.")
    exact: Flag = Field(False, description="With the collection as the gallery: scan every vector.")


class Outcome(BaseModel):
    """Ranks count from 1. In the whole collection, null also means below the depth that was searched."""

    query: int = Field(description="The query's position, from 0.")
    line: int | None = Field(None, description="Its line, if it came from a file.")
    caption: str
    word: str | None
    span: Span | None = None
    patch_id: int | None = None
    label: str | None = None
    rank: int | None = None
    category_rank: int | None = None
    best_patch_id: int | None = Field(None, description="The patch that came first.")
    problem: str | None = Field(None, description="Why the query could not be answered.")


class EvaluationResult(BaseModel):
    instance_recall: dict[str, float]
    category_recall: dict[str, float]
    queries: int
    unanswerable: int
    gallery: str
    gallery_size: int
    exact: bool
    seen_in_training: int = Field(description="Queries on photos that the probe learned from, which flatter it.")
    worst_misses: list[Outcome]
    unanswered: list[Outcome] = Field(description="The first 100; all are among the per-query ranks.")
