"""A search's patches as one picture."""

import math
from collections.abc import Sequence
from pathlib import Path

from matplotlib import get_data_path
from PIL import Image, ImageDraw, ImageFont, ImageOps

from service.pictures.crops import crop
from service.schemas import Hit
from store import Collection
from store.errors import InvalidInputError, NotFoundError

_CELL, _GAP, _TITLE, _LEGEND = 200, 10, 40, 38
_FONT = Path(get_data_path(), "fonts", "ttf", "DejaVuSans.ttf")  # Pillow's own knows few letters.


def save_sheet(collection: Collection, title: str, hits: Sequence[Hit], path: Path) -> None:
    if path.suffix.lower() not in (".png", ".jpg", ".jpeg", ".webp"):
        raise InvalidInputError(f"The sheet's name must end in .png, .jpg or .webp, which {path.name} does not.")
    _draw(collection, title, hits).save(path)


def _draw(collection: Collection, title: str, hits: Sequence[Hit]) -> Image.Image:
    columns = 5 if len(hits) <= 25 else 10
    rows = math.ceil(len(hits) / columns)
    sheet = Image.new("RGB", (_GAP + columns * (_CELL + _GAP), _TITLE + rows * (_CELL + _LEGEND + _GAP)), "white")
    draw = ImageDraw.Draw(sheet)

    def write(text: str, x: int, y: int, size: int, room: int, colour: str = "black") -> None:
        font, text = ImageFont.truetype(_FONT, size), " ".join(text.split())[:300]
        while draw.textlength(text, font) > room:
            text = text[:-2] + "…"
        draw.text((x, y), text, colour, font)

    write(title, _GAP, _GAP, 18, sheet.width - 2 * _GAP)
    for place, hit in enumerate(hits):
        x, y = _GAP + place % columns * (_CELL + _GAP), _TITLE + place // columns * (_CELL + _LEGEND + _GAP)
        try:
            patch = crop(collection, collection.patch(hit.id), 2 * _CELL)
            scale = _CELL / max(patch.size)
            patch = patch.resize((max(round(patch.width * scale), 1), max(round(patch.height * scale), 1)))
            sheet.paste(ImageOps.pad(patch, (_CELL, _CELL), color="#eeeeee"), (x, y))
        except NotFoundError:
            draw.rectangle((x, y, x + _CELL, y + _CELL), "#eeeeee")
            write("no picture", x + 64, y + 92, 14, _CELL, "#666666")
        write(f"{place + 1}. {hit.score:.2f}  {hit.label}", x, y + _CELL + 3, 14, _CELL)
        write(hit.image, x, y + _CELL + 21, 11, _CELL, "#666666")
    return sheet
