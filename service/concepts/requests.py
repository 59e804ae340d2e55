"""What teaching and reviewing ask. The command line imports this, so it imports nothing heavy."""

from typing import Annotated, Literal, Self

from pydantic import AfterValidator, ConfigDict, Field, model_validator

from service import limits
from service.search.fields import Corners, Flag, Name, Number, Whole
from service.validation import Request


def _tidy_name(name: str) -> str:
    if not any(map(str.isalnum, name)):
        raise ValueError("a name needs a letter or a digit")
    return " ".join("".join(char if char.isprintable() else " " for char in name).split())


ConceptName = Annotated[str, Field(max_length=limits.WORD_CHARACTERS), AfterValidator(_tidy_name)]
StartingCaption = Annotated[str, Field(max_length=limits.CAPTION_CHARACTERS)]
PatchId = Annotated[Whole, Field(ge=0, le=1 << 62)]
PictureKey = Annotated[str, Field(pattern="^[0-9a-f]{32}$")]


class NewConcept(Request):
    name: ConceptName
    caption: StartingCaption | None = Field(
        None, description='The query that it starts from, such as "a [dock]". Left out: as it is, or none.'
    )


class Judgement(Request):
    name: ConceptName = Field(description="The concept.")
    box: Corners = Field(description="x1, y1, x2, y2 in the pixels of the upright photo: a patch's box, or any other.")
    right: Flag = True

    @model_validator(mode="after")
    def _has_area(self) -> Self:
        x1, y1, x2, y2 = self.box
        if not (x1 < x2 and y1 < y2 and max(map(abs, self.box)) < 1e7):
            raise ValueError("a box is x1, y1, x2, y2 in pixels, with x1 < x2 and y1 < y2")
        return self


Judgements = Annotated[list[Judgement], Field(max_length=limits.PHOTO_BOXES, fail_fast=True)]


class PhotoReference(Request):
    patch_id: PatchId = Field(description="Any patch of the photo, such as a review's `photo_id`.")
    key: PictureKey | None = Field(None, description="The photo's. It is then found even if its ids have changed.")


class Change(PhotoReference):
    """To undo it, send it again with `add` and `remove` swapped, and `done` as it was."""

    add: Judgements = Field([], description="Boxes that were accepted, rejected or drawn.")
    remove: Judgements = Field([], description="Earlier judgements to take back, first.")
    done: Flag | None = Field(None, description="Whether every thing of every class in the photo has a right box.")


class Teaching(Request):
    model_config = ConfigDict(json_schema_extra={"examples": [{"concepts": [{"name": "dock", "caption": "a [dock]"}]}]})

    set: ConceptName | None = Field(None, description="Left out: that of the first concept, or else its name.")
    concepts: list[NewConcept] = Field(
        [], max_length=limits.FIND_QUERIES, fail_fast=True, description="Those that the set lacks are added to it."
    )
    changes: list[Change] = Field([], max_length=limits.CHANGES, fail_fast=True, description="Applied in order.")

    @model_validator(mode="after")
    def _names_something(self) -> Self:
        if not (self.set or self.concepts):
            raise ValueError("give a set or some concepts")
        return self


class Review(Teaching):
    """A stored set, with any concepts and changes that only this request knows. Nothing is stored."""

    root: Name | None = Field(None, description="Only photos of this root.")
    folder: Name | None = Field(None, description="Only this folder under the root, with its subfolders.")
    exact: Flag = Field(False, description="Score every photo. Else, of over 2,000, the estimates come from a sample.")


class QueueRequest(Review):
    done: Flag = Field(False, description="List the finished photos, by name, in place of the others.")
    offset: Whole = Field(0, ge=0, le=1 << 53)
    k: Whole = Field(20, ge=0, le=limits.K, description="How many photos.")


class PhotoRequest(Review):
    photo: PhotoReference
    min_probability: Number = Field(0.1, ge=0.01, le=1, description="Only proposals that are at least this likely.")


class PatchesRequest(Review):
    name: ConceptName | None = Field(None, description="Only this concept's.")
    order: Literal["teaching", "likely"] = Field(
        "teaching", description="First those whose marks would teach most, or the likeliest."
    )
    offset: Whole = Field(0, ge=0, le=limits.OFFSET)
    k: Whole = Field(10, ge=1, le=limits.K, description="How many patches.")


class ConceptUpdate(Request):
    name: ConceptName | None = None
    caption: StartingCaption | None = Field(None, description="Empty: it starts from its examples alone.")
    set: ConceptName | None = Field(None, description="The set that it moves to, with its examples.")


class SetUpdate(Request):
    name: ConceptName
