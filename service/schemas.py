"""Searches and their answers, as the API, the command line and the engine all speak them."""

from typing import Annotated, Any, TypeVar

from pydantic import BaseModel, ConfigDict, Field, ValidationError, WithJsonSchema

from probe.text.mentions import Mention, locate
from service import limits
from store import Patch
from store.errors import InvalidInputError


def _array_of(kind: str, length: int) -> WithJsonSchema:
    """Client generators read this better than the prefixItems that a tuple would get."""
    return WithJsonSchema({"type": "array", "items": {"type": kind}, "minItems": length, "maxItems": length})


Whole = Annotated[int, Field(strict=True)]
Number = Annotated[float, Field(strict=True, allow_inf_nan=False)]
Flag = Annotated[bool, Field(strict=True)]
Span = Annotated[tuple[Whole, Whole], _array_of("integer", 2)]
Corners = Annotated[tuple[Number, Number, Number, Number], _array_of("number", 4)]
Name = Annotated[str, Field(max_length=limits.NAME_CHARACTERS)]
Model = TypeVar("Model", bound=BaseModel)


class Request(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)


class PatchFilter(Request):
    labels: list[Name] = Field([], max_length=limits.FILTER_LABELS, description="Any of these, ignoring case.")
    root: Name | None = None
    folder: Name | None = Field(None, description="A folder under the root, with its subfolders.")
    min_confidence: Number | None = Field(None, ge=0, le=1)


class SearchOptions(Request):
    k: Whole = Field(10, ge=1, le=limits.K)
    offset: Whole = Field(0, ge=0, le=limits.OFFSET, description="Hits to pass over, for paging.")
    filter: PatchFilter = PatchFilter()
    per_photo: Whole | None = Field(None, ge=1, description="At most this many hits from one photo.")
    max_overlap: Number = Field(
        0.5, ge=0, le=1, description="A box whose IoU with a better hit is above this goes after all the others."
    )
    exact: Flag = Field(False, description="Scan every vector, not the approximate index.")


class WordQuery(Request):
    caption: str = Field(min_length=1, max_length=limits.CAPTION_CHARACTERS)
    word: str | None = Field(None, max_length=limits.WORD_CHARACTERS, description="A whole word or a phrase.")
    occurrence: Whole | None = Field(None, ge=1, le=limits.CAPTION_CHARACTERS, description="Which one, from 1.")
    span: Span | None = Field(None, description="Start and end in code points, in place of a word.")

    def mention(self) -> Mention:
        return locate(self.caption, self.word, self.occurrence, self.span)


class SearchQuery(SearchOptions, WordQuery):
    model_config = ConfigDict(json_schema_extra={"examples": [{"caption": "he swings a bat", "word": "bat", "k": 10}]})

    context: Number = Field(1, ge=0, le=4, description="How much the rest of the caption counts (default recipe).")


class BatchRequest(Request):
    queries: list[SearchQuery] = Field(max_length=limits.BATCH_QUERIES)


class PatchRecord(BaseModel):
    id: int
    root: str
    image: str
    box: Corners
    label: str
    attribute: str
    confidence: float
    width: int = Field(description="The photo's, as a viewer shows it; 0 if unknown.")
    height: int
    url: str
    photo_url: str

    @staticmethod
    def fields_of(patch: Patch) -> dict[str, Any]:
        return {
            "id": patch.id,
            "root": patch.photo.root,
            "image": patch.photo.path,
            "box": [round(side, 2) for side in patch.box],
            "label": patch.label,
            "attribute": patch.attribute,
            "confidence": patch.confidence,
            "width": patch.photo.width,
            "height": patch.photo.height,
            "url": f"/v1/patches/{patch.id}/image",
            "photo_url": f"/v1/patches/{patch.id}/photo",
        }


class PatchDetails(PatchRecord):
    captions: list[str]


class Hit(PatchRecord):
    score: float


class Patches(BaseModel):
    patches: list[Hit]
    exact: bool = Field(description="False if an approximate index chose the candidates.")
    next_offset: int | None = Field(description="The offset of the next page; null at the end.")


class ReadQuery(BaseModel):
    word: str
    span: Span
    tokens: list[str]


class SearchResult(Patches):
    query: ReadQuery


class BatchResult(BaseModel):
    results: list[SearchResult]


def describe_faults(faults: Any) -> str:
    """Pydantic's errors as one sentence each, without echoing the input."""
    places = ((".".join(str(step) for step in fault["loc"] if step != "body"), fault["msg"]) for fault in faults[:5])
    return "; ".join(f"{place}: {message}" if place else message for place, message in places)


def parse(model: type[Model], fields: object) -> Model:
    try:
        return model.model_validate(fields)
    except ValidationError as error:
        raise InvalidInputError(describe_faults(error.errors())) from None


def numbers(text: str, kind: type, count: int, name: str) -> Any:
    try:
        values = tuple(kind(part) for part in text.strip("[] ").split(","))
    except ValueError:
        values = ()
    if len(values) != count:
        raise InvalidInputError(f"{name} must be {count} numbers separated by commas.")
    return values
