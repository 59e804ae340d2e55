"""The answers about concepts and reviews."""

from functools import partial
from typing import TYPE_CHECKING, Self

from pydantic import BaseModel, Field

from service.notebook import Illustrated
from service.schemas import Hit
from service.search.fields import Corners
from service.search.wording import sureness
from store import StoredPhoto
from store.concepts import picture_key
from store.wording import counted

if TYPE_CHECKING:
    from PIL.Image import Image


class ConceptSummary(BaseModel):
    name: str
    caption: str = Field(description="Empty if it starts from its examples alone.")
    right: int = Field(description="How many boxes were judged right.")
    wrong: int


class SetSummary(BaseModel):
    name: str
    changed: str = Field(description="When it was last taught, in UTC.")
    concepts: list[ConceptSummary]
    judged: int = Field(description="How many photos of the collection have judged boxes, or are finished.")
    done: int = Field(description="How many are finished.")
    photos: int = Field(description="How many the collection has. The review is open while that is more than `done`.")
    notes: list[str] = Field([], description="Sentences for the user, such as what was left out and why.")


class SetList(BaseModel):
    sets: list[SetSummary]


class JudgedBox(BaseModel):
    name: str
    box: Corners
    right: bool


class ExampleBox(JudgedBox):
    checked_id: str | None = Field(description="The patch that stands for it. Without one, it is only exported.")


class ReviewedPhoto(BaseModel):
    photo_id: int = Field(description="The id of its first patch.")
    key: str = Field(description="Stands for its bytes, under any name and id.")
    root: str
    image: str
    time: float | None = Field(description="Seconds into its video. Null for a photo.")
    width: int
    height: int
    photo_url: str
    done: bool

    @classmethod
    def of(cls, photo: StoredPhoto, **fields: object) -> Self:
        name, size = (
            {"root": photo.root, "image": photo.path, "time": photo.time},
            {"width": photo.width, "height": photo.height},
        )
        known = {"photo_id": photo.id, "key": picture_key(photo), "photo_url": f"/v1/patches/{photo.id}/photo"}
        return cls.model_validate(known | name | size | fields)


class ExamplePhoto(ReviewedPhoto):
    boxes: list[ExampleBox]


class ConceptDetails(ConceptSummary):
    set: str
    photos: list[ExamplePhoto] = Field(description="Those of its examples' photos that are in the collection.")


class Proposal(BaseModel):
    name: str = Field(description="Its likeliest class.")
    box: Corners
    probability: float
    patch_id: int


class PhotoReview(ReviewedPhoto):
    boxes: list[JudgedBox]
    proposals: list[Proposal] = Field(description="What nobody has judged yet, likeliest first. One for each object.")


class QueuedPhoto(ReviewedPhoto):
    doubt: float = Field(description="How many of its proposals are expected to be on the wrong side of 50%.")


class Estimate(ConceptSummary):
    likely: int = Field(description="How many patches that nobody has judged have a probability of 50% or more.")
    precision: float | None = Field(description="The share of those that is expected to be right. Null without any.")
    missed: float = Field(description="How many matches are expected among the rest.")
    settled: bool = Field(description="Whether enough was judged for these two to mean much.")
    sampled: bool = Field(False, description="Whether the three figures come from a sample of the photos.")

    def in_words(self) -> str:
        likely = f"{'about ' * self.sampled}{counted(self.likely, 'more patch is', 'more patches are')} likely"
        if not self.settled:
            return f"{self.name}: {likely}. It needs more marks to estimate its precision and what it misses."
        likely += "" if self.precision is None else f", of which about {self.precision:.0%} are right"
        return f"{self.name}: {likely}. About {counted(round(self.missed), 'match is', 'matches are')} still missed."


class ReviewState(BaseModel):
    set: str
    concepts: list[Estimate]
    done: int = Field(description="How many photos are finished.")
    unfinished: int
    photos: list[QueuedPhoto] = Field(description="The unfinished ones, the most doubtful first.")
    next_offset: int | None = Field(description="The offset of the next page; null at the end.")


class ProposedHit(Hit):
    name: str = Field(description="Its likeliest class.")
    key: str = Field(description="Its photo's.")


class ReviewPatches(BaseModel, Illustrated):
    concepts: list[Estimate]
    patches: list[ProposedHit] = Field(description="None of them has been judged.")
    next_offset: int | None = Field(description="The offset of the next page; null at the end.")

    def sheet(self) -> "Image":
        """The patches outlined in their photos, since a box that fits badly is wrong too."""
        from service.pictures.hit_sheet import patch_detail
        from service.pictures.outlines import in_context
        from service.pictures.sheet import Section, Tile, draw_sheet

        tiles = [
            Tile(partial(in_context, hit), f"{sureness(hit.probability, hit.score)}  {hit.name}?", patch_detail(hit))
            for hit in self.patches
        ]
        shown = {hit.name for hit in self.patches}
        return draw_sheet("Right or wrong?", [Section(tiles)], [c.in_words() for c in self.concepts if c.name in shown])
