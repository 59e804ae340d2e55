"""Searches and their answers, as the API, the command line and the engine all speak them."""

from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, WithJsonSchema, model_validator

from probe.text.mentions import Mention, locate
from service import limits
from service.search.dates import checked_date
from service.validation import Request as Request
from service.validation import parse as parse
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
Date = Annotated[str, Field(max_length=19), AfterValidator(checked_date)]
Marks = Annotated[list[Annotated[Whole, Field(ge=0, le=1 << 62)]], Field(max_length=limits.MARKS, fail_fast=True)]


class PatchFilter(Request):
    labels: list[Name] = Field([], max_length=limits.FILTER_LABELS, description="Any of these labels, ignoring case.")
    root: Name | None = Field(None, description="Only photos of this root.")
    folder: Name | None = Field(None, description="Only this folder under the root, with its subfolders.")
    min_confidence: Number | None = Field(
        None, ge=0, le=1, description="Only regions whose label the detector was this sure of."
    )
    taken_from: Date | None = Field(None, description="Only photos taken from then on: 2024, 2024-07 or 2024-07-01.")
    taken_to: Date | None = Field(None, description="Only photos taken up to the end of that year, month or day.")


class SearchOptions(Request):
    k: Whole = Field(10, ge=1, le=limits.K, description="How many patches.")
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

    context: Number = Field(1, ge=0, le=4, description="How much the rest of the caption counts: 0 is the word alone.")
    min_probability: Number = Field(0, ge=0, le=1, description="Only hits that are at least this likely.")
    right: Marks = Field([], description="Patches that are what is meant. They come first, and draw others like them.")
    wrong: Marks = Field([], description="Patches that are not. They come last, and push down others like them.")
    whole_photos: Flag = Field(False, description="Find the photos that the caption describes, in place of patches.")

    @model_validator(mode="after")
    def _marks_agree(self) -> Self:
        if both := set(self.right) & set(self.wrong):
            raise ValueError(f"patch {min(both)} is marked both right and wrong")
        return self


class BatchRequest(Request):
    queries: list[SearchQuery] = Field(max_length=limits.BATCH_QUERIES, fail_fast=True)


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
    taken: str | None = Field(None, description="When the photo was taken, in the camera's local time.")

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
            "taken": patch.photo.taken,
        }


class PatchDetails(PatchRecord):
    captions: list[str]
    changed: bool = Field(False, description="The photo's file has changed since it was indexed.")


class Hit(PatchRecord):
    score: float
    probability: float | None = Field(
        None, description="That the patch is what the word means in this caption. Null without a calibration."
    )


class Patches(BaseModel):
    patches: list[Hit]
    exact: bool = Field(description="False if an approximate index chose the candidates.")
    next_offset: int | None = Field(description="The offset of the next page; null at the end.")


class ReadQuery(BaseModel):
    word: str
    span: Span
    tokens: list[str]
    caption: str = Field("", description="As it was read, without the brackets. The span refers to it.")
    picked: Literal["given", "brackets", "guessed", "caption"] = Field(
        "given", description="How the word was chosen; caption is a search for whole photos."
    )


class SearchResult(Patches):
    query: ReadQuery


class BatchResult(BaseModel):
    results: list[SearchResult]


def numbers(text: str, kind: type, count: int, name: str) -> Any:
    try:
        values = tuple(kind(part) for part in text.strip("[] ").split(","))
    except ValueError:
        values = ()
    if len(values) != count:
        raise InvalidInputError(f"{name} must be {count} numbers separated by commas.")
    return values


def describe_faults(faults: Any) -> str:
    """Pydantic's errors as one sentence each, without echoing the input."""
    places = ((".".join(str(step) for step in fault["loc"] if step != "body"), fault["msg"]) for fault in faults[:5])
    return "; ".join(f"{place}: {message}" if place else message for place, message in places)
