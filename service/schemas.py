"""Searches and their answers, as the API, the command line and the engine all speak them."""

from typing import TYPE_CHECKING, Any, Literal

from pydantic import BaseModel, Field

from probe.text.mentions import Mention
from service.notebook import Illustrated, Pictured, data_frame
from service.search.queries import (
    BatchRequest,
    Corners,
    Flag,
    Name,
    Number,
    PatchFilter,
    SearchOptions,
    SearchQuery,
    Span,
    Whole,
    WordQuery,
    numbers,
)
from service.search.wording import bracketed, remarks
from service.validation import Request, parse
from store import Patch
from store.errors import InvalidInputError

if TYPE_CHECKING:
    from pandas import DataFrame
    from PIL.Image import Image

__all__ = [
    "BatchRequest",
    "BatchResult",
    "Corners",
    "Flag",
    "Hit",
    "InvalidInputError",
    "Mention",
    "Name",
    "Number",
    "Patch",
    "PatchDetails",
    "PatchFilter",
    "PatchRecord",
    "Patches",
    "PickedWord",
    "ReadQuery",
    "Request",
    "SearchOptions",
    "SearchQuery",
    "SearchResult",
    "Span",
    "Whole",
    "WordQuery",
    "numbers",
    "parse",
]


class PatchRecord(Pictured):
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


class Patches(BaseModel, Illustrated):
    patches: list[Hit]
    exact: bool = Field(description="False if an approximate index chose the candidates.")
    next_offset: int | None = Field(description="The offset of the next page; null at the end.")

    def sheet(self, title: str = "Similar patches", offset: int = 0) -> "Image":
        """The hits as one picture, numbered from `offset` + 1."""
        from service.pictures.hit_sheet import draw_hits

        return draw_hits(self.patches, title, offset)

    def to_dataframe(self) -> "DataFrame":
        """One row for each hit. Needs the 'pandas' extra."""
        return data_frame(self.patches, Hit)


class PickedWord(BaseModel):
    word: str
    span: Span
    caption: str = Field("", description="As it was read, without the brackets. The span refers to it.")
    picked: Literal["given", "brackets", "guessed", "caption"] = Field(
        "given", description="How the word was chosen; caption is a search for whole photos."
    )


class ReadQuery(PickedWord):
    tokens: list[str]


class SearchResult(Patches):
    query: ReadQuery

    def sheet(self, title: str = "", offset: int = 0) -> "Image":
        from service.pictures.hit_sheet import draw_hits

        return draw_hits(self.patches, title or bracketed(self.query), offset, remarks(self, offset))


class BatchResult(BaseModel):
    results: list[SearchResult]
