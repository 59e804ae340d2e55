"""What an evaluation against boxes asks and answers. Shares are from 0 to 1."""

from functools import partial
from pathlib import PurePosixPath
from typing import TYPE_CHECKING, Annotated, Literal

from PIL import Image
from pydantic import BaseModel, Field

from service import limits
from service.datasets.queries import FindQuery
from service.notebook import Illustrated, data_frame
from service.pictures.hit_sheet import patch_detail
from service.pictures.outlines import in_context
from service.pictures.sheet import Section, Tile, draw_sheet
from service.schemas import PatchRecord
from service.search.fields import Corners, Flag, Whole
from service.validation import Request
from store.wording import counted

if TYPE_CHECKING:
    from pandas import DataFrame

MISSED_HEADING, WRONG_HEADING = "The largest boxes that were missed", "The likeliest hits that are wrong"
Reason = Literal["no_region", "unlikely", "other_class", "loose", "duplicate", "background"]


class BoxOptions(Request):
    ks: list[Annotated[Whole, Field(ge=1)]] = Field([10, 100, 1000], min_length=1, max_length=20)
    include_seen: Flag = Field(False, description="Also score the photos that the search learned from.")


class BoxRequest(BoxOptions):
    queries: list[FindQuery] = Field(min_length=1, max_length=limits.FIND_QUERIES)


class Cut(BaseModel):
    """The hits that are at least this likely."""

    min_probability: float
    precision: float
    recall: float
    f1: float


class BoxFigures(BaseModel):
    """A share is null where there is nothing to divide by."""

    boxes: int
    hits: int = Field(description="At the cut, without those that the file cannot judge.")
    ap: float | None = Field(None, description="COCO's average precision, over IoUs from 0.5 to 0.95.")
    ap50: float | None = None
    recall_at: dict[str, float] = Field({}, description="The share of the boxes that the class's first k hits find.")
    stored: float | None = Field(None, description="The share of the boxes that some stored region fits.")
    reached: float | None = Field(None, description="The share that is found at the lowest cut, 0.0001.")
    precision: float | None = None
    recall: float | None = None
    f1: float | None = None
    best: Cut | None = Field(None, description="The cut with the highest F1.")


class ClassFigures(BoxFigures):
    name: str
    queries: list[str]
    curve: list[tuple[float, float, float]] = Field(
        [], description="Each cut that finds more boxes than the one before, with its precision and recall."
    )


class Miss(PatchRecord):
    """A wrong hit, or a box that was missed. The patch of a missed box is the one that comes nearest to it."""

    name: str = Field(description="The class that was looked for.")
    reason: Reason
    explanation: str
    probability: float | None = Field(None, description="Of the hit that the patch is, if it is one.")
    annotation_id: int | str | None = Field(None, description="Of the missed box, or of one that a wrong hit overlaps.")
    annotated_box: Corners | None = None


class BoxEvaluation(BaseModel, Illustrated):
    """Every class that has boxes weighs the same in `mean`, whose counts are sums and whose best cut serves all."""

    photos: int
    left_out: int = Field(description="Labelled photos that were not scored, because the search learned from them.")
    mean: BoxFigures
    classes: list[ClassFigures]
    missed: list[Miss] = Field(description="The largest first, and at most ten of a class.")
    wrong: list[Miss] = Field(description="The likeliest first, and at most ten of a class.")
    notes: list[str]

    def summary(self) -> str:
        boxes, classes = counted(self.mean.boxes, "box", "boxes"), counted(len(self.classes), "class", "classes")
        return f"{boxes} of {classes} in {counted(self.photos, 'photo')}."

    def plot(self) -> Image.Image:
        """Each class's precision against its recall. The ten with the most boxes are named."""
        from service.pictures.curves import Curve, draw_curves  # Slow to import.

        curves = [
            Curve(
                f"{each.name} (AP50 {each.ap50:.0%})",
                [(recall, precision) for _, precision, recall in each.curve],
                None if each.precision is None else (each.recall or 0, each.precision),
                (each.best.recall, each.best.precision) if each.best else None,
            )
            for each in sorted(self.classes, key=lambda each: -each.boxes)
            if each.boxes
        ]
        return draw_curves(curves)

    def sheet(self, tiles: int = 20) -> Image.Image:
        """The first `tiles` of the missed boxes and of the wrong hits, outlined in their photos."""
        missed = [_tile(each, _annotation_detail(each)) for each in self.missed[:tiles]]
        wrong = [_tile(each, patch_detail(each)) for each in self.wrong[:tiles]]
        sections = [Section(missed, MISSED_HEADING), Section(wrong, WRONG_HEADING)]
        return draw_sheet("Worst misses", sections, [f"{self.summary()} Your boxes are blue, and hits are yellow."])

    def to_dataframe(self) -> "DataFrame":
        """One row for each class. Needs the 'pandas' extra."""
        return data_frame(self.classes, ClassFigures).set_index("name")


def _tile(miss: Miss, detail: str) -> Tile:
    hit = miss.annotated_box if miss.probability is None else miss.box  # Without a hit, blue covers the yellow.
    return Tile(partial(in_context, miss, hit, beside=miss.annotated_box), f"{miss.name}: {miss.explanation}", detail)


def _annotation_detail(miss: Miss) -> str:
    return f"box {miss.annotation_id}  " * (miss.annotation_id is not None) + PurePosixPath(miss.image).name
