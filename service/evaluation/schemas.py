"""An evaluation's request and its result."""

from typing import Annotated, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationInfo, field_validator, model_validator

from service import limits
from service.search.fields import Corners, Flag, Name, Number, Span, Whole
from service.search.queries import MarkedQuery
from service.validation import Request
from store.checked_ids import number_in

GalleryName = Literal["targets", "collection"]


class TargetFields(Request):
    patch_id: Whole | str | None = Field(None, description="A `checked_id` is refused by another collection.")
    image: Name | None = None
    root: Name | None = Field(None, description="Needed only where several roots hold that image.")
    box: Corners | None = None

    @field_validator("patch_id", mode="before")
    @classmethod
    def _is_an_id(cls, written: object) -> object:
        if written is None or type(written) is int or (isinstance(written, str) and number_in(written) is not None):
            return written
        raise ValueError('must be a whole number, or an id with its check letters such as "4211kqx"')

    def _require_one(self, alternative: str = "") -> None:
        by_box = self.image is not None and self.box is not None
        if by_box == (self.patch_id is not None) or (self.image is None) != (self.box is None):
            raise ValueError(f"give either patch_id, or image and box{alternative}")


class Target(TargetFields):
    """`patch_id`, or the region of `image` that overlaps `box` most."""

    @model_validator(mode="after")
    def _names_one_patch(self) -> Self:
        self._require_one()
        return self


class EvaluationQuery(TargetFields, MarkedQuery):
    """The expected patch is `patch_id`, or the region of `image` that overlaps `box` most, or any of `targets`."""

    targets: list[Target] = Field([], max_length=limits.K, fail_fast=True, description="In place of one patch.")
    line: Whole | None = Field(None, ge=1, description="Where it stands in its file. Its outcome repeats this.")

    @model_validator(mode="after")
    def _names_its_targets(self) -> Self:
        if not self.targets:
            self._require_one(", or targets")
        elif (self.patch_id, self.image, self.root, self.box) != (None,) * 4:
            raise ValueError("put every patch into targets, and none beside it")
        return self


class EvaluationRequest(Request):
    model_config = ConfigDict(json_schema_extra={"examples": [{}]})

    context: Number = Field(1, ge=0, le=4, description="For the held-out pairs, and for queries that set none.")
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

    @field_validator("queries")
    @classmethod
    def _with_context(cls, queries: list[EvaluationQuery] | None, info: ValidationInfo) -> list[EvaluationQuery] | None:
        shared = {"context": info.data.get("context", 1)}
        return queries and [q if "context" in q.model_fields_set else q.model_copy(update=shared) for q in queries]


class TargetOutcome(BaseModel):
    patch_id: int | None = None
    rank: int | None = None
    problem: str | None = Field(None, description="Why there is no such patch. It counts as not found.")


class Outcome(BaseModel):
    """Ranks count from 1. In the whole collection, null also means below the depth that was searched.

    Of several targets, `patch_id` and `rank` are those of the one that came first.
    """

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
    targets: list[TargetOutcome] = Field([], description="One for each of the query's `targets`.")


class EvaluationResult(BaseModel):
    instance_recall: dict[str, float]
    category_recall: dict[str, float]
    target_recall: dict[str, float] | None = Field(
        None, description="The mean share of a query's targets among the first k. Null if no query has `targets`."
    )
    queries: int
    unanswerable: int
    gallery: str
    gallery_size: int
    exact: bool
    seen_in_training: int = Field(description="Queries on photos that the search learned from, which flatter it.")
    worst_misses: list[Outcome]
    unanswered: list[Outcome] = Field(description="The first 100; all are among the per-query ranks.")
