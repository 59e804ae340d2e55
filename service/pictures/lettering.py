"""Drawing a line of text in any script. Pillow uses one font at a time, so we pick one for each run of letters."""

from contextlib import suppress
from functools import cache, lru_cache
from pathlib import Path

import regex
from matplotlib import get_data_path
from PIL import ImageDraw, ImageFont

_DEFAULT_FONT = str(Path(get_data_path(), "fonts", "ttf", "DejaVuSans.ttf"))  # Pillow's own knows few letters.
_GRAPHEME = regex.compile(r"\X")
_LETTER = regex.compile(r"\p{L}")
_DRAWN = regex.compile(r"[^\p{Default_Ignorable_Code_Point}]")
_STYLED = regex.compile("bold|italic|oblique|light|thin|black|medium|condensed|mono", regex.IGNORECASE)
_LONGEST_LINE = 300


def write(draw: ImageDraw.ImageDraw, text: str, x: float, y: float, size: int, room: int, colour: str) -> None:
    """One line whose top left corner is at x, y. It is cut short if it is wider than `room`."""
    graphemes = _GRAPHEME.findall(" ".join(text.split())[:_LONGEST_LINE])
    runs = _runs(graphemes, size)
    while (width := sum(font.getlength(part) for part, font in runs)) > room and len(graphemes) > 1:
        kept = min(int(len(graphemes) * room / width), len(graphemes) - 2)
        graphemes = [*graphemes[:kept], "…"]
        runs = _runs(graphemes, size)
    for part, font in runs:
        draw.text((x, y + size), part, colour, font, anchor="ls")
        x += font.getlength(part)


def _runs(graphemes: list[str], size: int) -> list[tuple[str, ImageFont.FreeTypeFont]]:
    """Spaces and punctuation stay in the run before them, so that a right-to-left phrase is laid out as one."""
    runs: list[tuple[str, str]] = []
    for grapheme in graphemes:
        stays = runs and not _LETTER.match(grapheme) and _covers(runs[-1][1], grapheme)
        file = runs[-1][1] if stays else _font_file(grapheme)
        if runs and runs[-1][1] == file:
            runs[-1] = (runs[-1][0] + grapheme, file)
        else:
            runs.append((grapheme, file))
    return [(part, _font(file, size)) for part, file in runs]


@lru_cache(maxsize=4096)
def _font_file(grapheme: str) -> str:
    if grapheme.isascii() or _covers(_DEFAULT_FONT, grapheme):
        return _DEFAULT_FONT
    return next((file for file in _installed_fonts() if _covers(file, grapheme)), _DEFAULT_FONT)


@cache
def _installed_fonts() -> list[str]:
    """Plain sans-serif faces first."""
    from matplotlib.font_manager import findSystemFonts

    def preference(file: str) -> tuple[bool, bool, str]:
        name = Path(file).name.lower()
        return bool(_STYLED.search(name)), "sans" not in name, name

    return sorted((file for file in findSystemFonts() if "lastresort" not in file.lower()), key=preference)


@lru_cache(maxsize=4096)
def _covers(file: str, grapheme: str) -> bool:
    from matplotlib.ft2font import FT2Font

    with suppress(OSError, RuntimeError):  # A damaged font.
        font = FT2Font(file)
        return font.scalable and all(font.get_char_index(ord(char)) for char in _DRAWN.findall(grapheme))
    return False


@lru_cache(maxsize=64)
def _font(file: str, size: int) -> ImageFont.FreeTypeFont:
    return ImageFont.truetype(file, size)
