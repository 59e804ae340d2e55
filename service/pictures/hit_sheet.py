"""A search's hits as a contact sheet."""

from collections.abc import Sequence
from functools import partial
from pathlib import PurePosixPath

from PIL import Image

from service.pictures.sheet import CELL, Section, Tile, draw_sheet
from service.schemas import Hit, PatchRecord, clock
from service.search.wording import UNLIKELY_HEADING, is_unlikely, sureness


def draw_hits(hits: Sequence[Hit], title: str, offset: int = 0, remarks: Sequence[str] = ()) -> Image.Image:
    likely: list[Tile] = []
    unlikely: list[Tile] = []
    for place, hit in enumerate(hits, start=offset + 1):
        legend = f"{place}. {sureness(hit.probability, hit.score)}  {hit.label}"
        tile = Tile(partial(hit.crop, 2 * CELL), legend, patch_detail(hit))
        (unlikely if is_unlikely(hit.probability) else likely).append(tile)
    said = remarks if hits else [*remarks, "No patch matches."]
    return draw_sheet(title, [Section(likely), Section(unlikely, UNLIKELY_HEADING)], said)


def patch_detail(record: PatchRecord) -> str:
    """The id comes first, since it is what --right and --wrong take."""
    time = "" if record.time is None else f"{clock(record.time)}  "
    return f"patch {record.checked_id or record.id}  {time}{PurePosixPath(record.image).name}"
