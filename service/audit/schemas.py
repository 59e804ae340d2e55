"""What an audit finds."""

from functools import partial
from typing import TYPE_CHECKING, Literal

from PIL import Image
from pydantic import BaseModel, Field

from service.notebook import Illustrated, data_frame
from service.pictures.hit_sheet import patch_detail
from service.pictures.outlines import in_context
from service.pictures.sheet import Section, Tile, draw_sheet
from service.schemas import PatchRecord
from service.search.fields import Corners
from service.search.wording import percent
from store.wording import counted

if TYPE_CHECKING:
    from pandas import DataFrame

MISSING_HEADING, WRONG_CLASS_HEADING = "Likely objects that have no box", "Boxes that seem to bear the wrong class"


class Finding(PatchRecord):
    """A patch that disagrees with the file. Boxes are in the pixels of the upright photo."""

    kind: Literal["missing", "wrong_class"]
    suspicion: float = Field(description="From 0 to 1. It orders the findings of one kind, and is no probability.")
    name: str = Field(description="The class that the patch seems to be.")
    probability: float
    image_id: int | str
    file_name: str
    annotation_id: int | str | None = None
    annotated_name: str | None = None
    annotated_probability: float | None = Field(None, description="That the box is of the class that it bears.")
    annotated_box: Corners | None = None


class Audit(BaseModel, Illustrated):
    """Both lists have the most suspicious first."""

    missing: list[Finding]
    wrong_class: list[Finding]
    photos: int
    boxes: int
    checked_boxes: int = Field(description="Those that a region fits. The class of the others cannot be checked.")
    notes: list[str]

    def summary(self) -> str:
        missing, wrong = counted(len(self.missing), "likely object"), counted(len(self.wrong_class), "box", "boxes")
        return f"{missing} without a box and {wrong} with a doubtful class, in {counted(self.photos, 'photo')}."

    def sheet(self, tiles: int = 20) -> Image.Image:
        """The first `tiles` of each kind, outlined in their photos."""
        sections = [
            Section([_tile(finding) for finding in findings[:tiles]], heading)
            for findings, heading in ((self.missing, MISSING_HEADING), (self.wrong_class, WRONG_CLASS_HEADING))
        ]
        return draw_sheet("Audit of labels", sections, [self.summary()])

    def to_dataframe(self) -> "DataFrame":
        """One row for each finding. Needs the 'pandas' extra."""
        return data_frame(self.missing + self.wrong_class, Finding)


def _tile(finding: Finding) -> Tile:
    seems = f"{finding.name} {percent(finding.probability)}"
    if finding.kind == "missing":
        return Tile(partial(in_context, finding), seems, patch_detail(finding))
    picture = partial(in_context, finding, finding.annotated_box)
    return Tile(picture, f"{finding.annotated_name} → {seems}", f"box {finding.annotation_id}  {finding.file_name}")
