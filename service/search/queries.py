"""What a search asks. The command line makes its options of these fields, so this module imports nothing heavy."""

from typing import TYPE_CHECKING, Any, Self

import pydantic_core
from pydantic import ConfigDict, Field, model_validator

from service import limits
from service.search.clauses import Clause
from service.search.fields import Caption, Date, Flag, Marks, Name, Number, Span, Whole
from service.validation import Request
from store.checked_ids import number_in
from store.errors import InvalidInputError

if TYPE_CHECKING:
    from probe.text.mentions import Mention


class PatchFilter(Request):
    labels: list[Name] = Field([], max_length=limits.FILTER_LABELS, description="Any of these labels, ignoring case.")
    root: Name | None = Field(None, description="Only photos of this root.")
    folder: Name | None = Field(None, description="Only this folder under the root, with its subfolders.")
    min_confidence: Number | None = Field(
        None, ge=0, le=1, description="Only regions whose label the detector was this sure of."
    )
    taken_from: Date | None = Field(None, description="Only photos taken from then on: 2024, 2024-07 or 2024-07-01.")
    taken_to: Date | None = Field(None, description="Only photos taken up to the end of that year, month or day.")


class MatchOptions(Request):
    """Which patches may be hits."""

    filter: PatchFilter = PatchFilter()
    per_photo: Whole | None = Field(None, ge=1, description="At most this many hits from one photo or video.")
    every_frame: Flag = Field(False, description="In videos, a hit for each stored frame, and not one for each event.")
    max_overlap: Number = Field(
        0.5, ge=0, le=1, description="A box whose IoU with a better hit is above this is a duplicate of it."
    )


class SearchOptions(MatchOptions):
    k: Whole = Field(10, ge=1, le=limits.K, description="How many patches.")
    offset: Whole = Field(0, ge=0, le=limits.OFFSET, description="Hits to pass over, for paging.")
    exact: Flag = Field(False, description="Scan every vector, not the approximate index.")


class WordQuery(Request):
    caption: Caption
    word: str | None = Field(
        None, max_length=limits.WORD_CHARACTERS, description="A whole word or a phrase, in place of brackets."
    )
    occurrence: Whole | None = Field(
        None, ge=1, le=limits.CAPTION_CHARACTERS, description="Which one, from 1, if the word occurs twice."
    )
    span: Span | None = Field(None, description="Start and end in code points, in place of a word.")

    def mention(self) -> "Mention":
        from probe.text.mentions import locate

        return locate(self.caption, self.word, self.occurrence, self.span)


class ScoringOptions(Request):
    context: Number = Field(1, ge=0, le=4, description="How much the rest of the caption counts: 0 is the word alone.")
    min_probability: Number = Field(0, ge=0, le=1, description="Only hits that are at least this likely.")


class MarkedQuery(ScoringOptions, WordQuery):
    clauses: list[Clause] | None = Field(
        None,
        max_length=limits.CLAUSES,
        description="In place of the caption's own, in the form of an answer's reading.",
    )
    look_closer: Flag = Field(False, description="Also judge the best hits by their own pixels. It takes some seconds.")
    ignore_concepts: Flag = Field(False, description="Read the names of taught concepts as plain words.")
    right: Marks = Field(
        [], description="Patches that are what is meant. They come first, and the search learns from them."
    )
    wrong: Marks = Field([], description="Patches that are not. They are never likely, and it learns from them too.")
    checked: list[str] = Field(
        [], max_length=2 * limits.MARKS, description="The marks' `checked_id`s. Another collection's are refused."
    )

    @model_validator(mode="before")
    @classmethod
    def _split_checked_marks(cls, fields: Any) -> Any:
        """People give the checked ids as the marks themselves."""
        for side in ("right", "wrong") if isinstance(fields, dict) else ():
            marks, known = fields.get(side), fields.get("checked", [])
            if isinstance(marks, list | tuple) and isinstance(known, list) and len(marks) <= limits.MARKS:
                ids = {
                    mark: found for mark in marks if isinstance(mark, str) and (found := number_in(mark)) is not None
                }
                if ids:
                    plain = [ids.get(mark, mark) if isinstance(mark, str) else mark for mark in marks]
                    fields = fields | {side: plain, "checked": [*known, *ids]}
        return fields

    @model_validator(mode="after")
    def _marks_agree(self) -> Self:
        if both := set(self.right) & set(self.wrong):
            raise ValueError(f"patch {min(both)} is marked both right and wrong")
        return self


class SearchQuery(SearchOptions, MarkedQuery):
    model_config = ConfigDict(json_schema_extra={"examples": [{"caption": "he swings a bat", "word": "bat", "k": 10}]})

    whole_photos: Flag = Field(False, description="Find the photos that the caption describes, in place of patches.")


def numbers(text: str, kind: type, count: int, name: str) -> Any:
    try:
        values = tuple(kind(part) for part in text.strip("[] ").split(","))
    except ValueError:
        values = ()
    if len(values) != count:
        raise InvalidInputError(f"{name} must be {count} numbers separated by commas.")
    return values


def from_json(text: str, name: str) -> Any:
    """For a field that a URL or a command line can only give as JSON."""
    try:
        return pydantic_core.from_json(text)
    except ValueError as error:
        raise InvalidInputError(f"{name} is not valid JSON: {error}.") from None
