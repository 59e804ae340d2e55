"""Contact sheets: small pictures in rows, each with a legend."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from PIL import Image, ImageDraw

from indexer.sources.originals import PhotoChangedError
from service.pictures.lettering import write
from store.errors import InvalidInputError, NotFoundError
from store.outputs import require_free_file, writing_file

CELL = 200
_GAP, _TITLE, _REMARK, _HEADING, _LEGEND = 10, 40, 22, 30, 38
_BLACK, _GREY, _BACKGROUND = "black", "#555555", "#eeeeee"
_FORMATS = {".png": "PNG", ".jpg": "JPEG", ".jpeg": "JPEG", ".webp": "WEBP"}
_TALLEST = 16_000  # WebP's limit is 16,383 pixels.


@dataclass(frozen=True)
class Tile:
    """`picture` is called when the tile is drawn, and may raise NotFoundError."""

    picture: Callable[[], Image.Image]
    legend: str
    detail: str


@dataclass(frozen=True)
class Section:
    tiles: Sequence[Tile]
    heading: str = ""


def draw_sheet(title: str, sections: Sequence[Section], remarks: Sequence[str] = ()) -> Image.Image:
    sections = [section for section in sections if section.tiles]
    count, row_height = sum(len(section.tiles) for section in sections), CELL + _LEGEND + _GAP
    columns = 5 if count <= 25 else max(10, math.ceil(count / (_TALLEST // row_height - len(sections))))
    heights = [_HEADING * bool(each.heading) + math.ceil(len(each.tiles) / columns) * row_height for each in sections]
    top = _TITLE + _REMARK * len(remarks)
    sheet = Image.new("RGB", (_GAP + columns * (CELL + _GAP), top + sum(heights)), "white")
    draw, room = ImageDraw.Draw(sheet), sheet.width - 2 * _GAP
    write(draw, title, _GAP, _GAP, 18, room, _BLACK)
    for line, remark in enumerate(remarks):
        write(draw, remark, _GAP, _TITLE - 4 + line * _REMARK, 14, room, _GREY)
    for section, height in zip(sections, heights, strict=True):
        if section.heading:
            draw.line((_GAP, top, _GAP + room, top), _GREY)
            write(draw, section.heading, _GAP, top + 5, 15, room, _BLACK)
        for place, tile in enumerate(section.tiles):
            row, column = divmod(place, columns)
            y = top + _HEADING * bool(section.heading) + row * row_height
            _draw_tile(sheet, tile, _GAP + column * (CELL + _GAP), y)
        top += height
    return sheet


def require_sheet_name(path: Path) -> None:
    """For commands to call before their work."""
    if path.suffix.lower() not in _FORMATS:
        raise InvalidInputError(f"The picture's name must end in .png, .jpg or .webp, which {path.name} does not.")
    if not path.parent.is_dir():
        raise InvalidInputError(f"There is no folder {path.parent} to put the picture in.")
    require_free_file(path)


def save_sheet(sheet: Image.Image, path: Path) -> None:
    require_sheet_name(path)
    with writing_file(path) as draft:
        sheet.save(draft, _FORMATS[path.suffix.lower()], quality=90)


def scaled_to(image: Image.Image, longest: int) -> Image.Image:
    """Enlarged or shrunk."""
    scale = longest / max(image.size)
    return image.resize((max(round(image.width * scale), 1), max(round(image.height * scale), 1)))


def _draw_tile(sheet: Image.Image, tile: Tile, x: int, y: int) -> None:
    draw = ImageDraw.Draw(sheet)
    draw.rectangle((x, y, x + CELL - 1, y + CELL - 1), _BACKGROUND)
    try:
        picture = scaled_to(tile.picture(), CELL)
        sheet.paste(picture, (x + (CELL - picture.width) // 2, y + (CELL - picture.height) // 2))
    except NotFoundError as error:
        reason = "photo changed" if isinstance(error, PhotoChangedError) else "no picture"
        write(draw, reason, x + CELL // 2 - 4 * len(reason), y + CELL // 2 - 8, 14, CELL, _GREY)
    write(draw, tile.legend, x, y + CELL + 2, 14, CELL, _BLACK)
    write(draw, tile.detail, x, y + CELL + 21, 11, CELL, _GREY)
