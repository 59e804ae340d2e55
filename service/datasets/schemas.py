"""The answer to a search for every match."""

from pydantic import BaseModel, Field

from service.schemas import Hit, PickedWord


class Match(Hit):
    name: str = Field(description="Its class.")
    outline: list[list[float]] | None = Field(
        None, description="With masks: a polygon for each part of the thing, as x, y, x, y and so on."
    )
    drawn: bool = Field(False, description="Someone drew or moved this box. Its `id` and `url` are then its photo's.")

    def _is_drawn(self) -> bool:
        return self.drawn


class NamedQuery(PickedWord):
    name: str


class ClassCount(BaseModel):
    name: str
    patches: int
    photos: int


class VideoCounts(BaseModel):
    videos: int
    frames: int = Field(description="They are among the photos.")
    events: int
    repeats: int = Field(description="The patches that show an event again. A list of matches leaves them out.")


class FindResult(BaseModel):
    patches: int
    photos: int
    classes: list[ClassCount]
    queries: list[NamedQuery]
    video: VideoCounts | None = Field(None, description="Of the matches that lie in videos, if any do.")
    undated: int = Field(0, description="The most photos that a query's date filter left out for having no date.")
    unfinished: int = Field(0, description="How many unfinished photos of concepts the set holds, or else left out.")
    background: list[int] = Field([], description="The ids of the set's finished photos that have no box.")
    notes: list[str] = Field(description="Sentences for the user, such as what was left out and why.")

    @property
    def listed(self) -> int:
        return self.patches - (self.video.repeats if self.video else 0)
