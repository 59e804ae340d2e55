"""A search's answer, as the API, the command line and the engine all give it."""

from typing import TYPE_CHECKING

from pydantic import BaseModel, Field

from service.notebook import Illustrated, data_frame
from service.schemas import Hit, ReadQuery
from service.search.wording import bracketed, remarks

if TYPE_CHECKING:
    from pandas import DataFrame
    from PIL.Image import Image


class Patches(BaseModel, Illustrated):
    patches: list[Hit]
    exact: bool = Field(description="False if an approximate index chose the candidates.")
    next_offset: int | None = Field(description="The offset of the next page; null at the end.")
    undated: int = Field(0, description="How many photos a date filter left out because they have no date.")
    notes: list[str] = Field([], description="Sentences for the user, such as what was left out and why.")

    def sheet(self, title: str = "Similar patches", offset: int = 0) -> "Image":
        """The hits as one picture, numbered from `offset` + 1."""
        from service.pictures.hit_sheet import draw_hits

        return draw_hits(self.patches, title, offset, self.notes)

    def to_dataframe(self) -> "DataFrame":
        """One row for each hit. Needs the 'pandas' extra."""
        return data_frame(self.patches, Hit)


class SearchResult(Patches):
    query: ReadQuery

    def sheet(self, title: str = "", offset: int = 0) -> "Image":
        from service.pictures.hit_sheet import draw_hits

        return draw_hits(
            self.patches,
            title or bracketed(self.query),
            offset,
            [*remarks(self.query, self.patches, offset), *self.notes],
        )
