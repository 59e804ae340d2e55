"""A request to ground a caption, and its answer."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Self

from PIL import Image
from pydantic import BaseModel, ConfigDict, Field, PrivateAttr, model_validator

from indexer.pictures import Picture
from service.notebook import Illustrated, Unlisted, data_frame
from service.pictures.outlines import with_boxes
from service.search.clauses import Reading
from service.search.fields import Caption, Corners, Name, Span, Whole
from service.search.queries import ScoringOptions
from service.search.wording import sureness
from store.errors import NotFoundError

if TYPE_CHECKING:
    from pandas import DataFrame


class GroundQuery(ScoringOptions):
    caption: Caption = Field(description="Words in brackets are the things. Without any, they are picked.")


class GroundRequest(GroundQuery):
    model_config = ConfigDict(json_schema_extra={"examples": [{"caption": "a dog on a couch", "patch_id": 0}]})

    patch_id: Whole | None = Field(None, description="Any patch of the photo.")
    image: Name | None = Field(None, description="In its place, the photo's path under its root.")
    root: Name | None = Field(None, description="Needed only where several roots hold that image.")

    @model_validator(mode="after")
    def _names_one_photo(self) -> Self:
        if (self.patch_id is None) == (self.image is None):
            raise ValueError("give either patch_id or image")
        return self


class Thing(BaseModel):
    word: str
    span: Span
    box: Corners | None = Field(None, description="Null if no region is at least min_probability likely.")
    probability: float | None = Field(None, description="Of the best region. Null without a calibration.")
    score: float | None = None
    label: str = Field("", description="The detector's name for the region.")
    patch_id: int | None = Field(None, description="Null in a photo that is not stored.")
    reading: Reading | None = Field(None, description="What the caption says of this thing.")


class Grounding(BaseModel, Illustrated):
    caption: str = Field(description="As it was read, without brackets. The spans refer to it.")
    root: str | None
    image: str | None
    width: int
    height: int
    things: list[Thing] = Field(description="From left to right in the caption.")
    _picture: Unlisted[Callable[[], Picture]] = PrivateAttr(default_factory=Unlisted)

    def showing(self, picture: Callable[[], Picture]) -> Self:
        self._picture = Unlisted(picture)
        return self

    def sheet(self) -> Image.Image:
        """The photo with each thing's box."""
        if self._picture.value is None:
            raise NotFoundError("This answer does not know its photo.")
        boxes = [(t.box, f"{t.word} {sureness(t.probability, t.score or 0)}") for t in self.things if t.box]
        return with_boxes(self._picture.value(), boxes)

    def to_dataframe(self) -> "DataFrame":
        """One row for each thing. Needs the 'pandas' extra."""
        return data_frame(self.things, Thing)
