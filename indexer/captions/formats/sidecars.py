"""photo.txt beside photo.jpg, with one caption a line. Detectors' label files have such names too."""

import re
import unicodedata
from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path

from indexer.captions.names import fold, is_picture, is_raw
from store.inputs.text import read_text

_SUFFIXES = (".txt", ".caption")
_NUMBER = r"[-+]?(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?"
_BOX = rf"{_NUMBER}(?:[\s,;]+{_NUMBER}){{3}}"
# A box after a class's name (KITTI, Open Images), or before one (YOLO, DOTA, ICDAR).
_BOX_ROW = re.compile(rf"(?:[^\s\d,;]\S*[\s,;]+){{0,3}}[\[(]?{_BOX}[-+\d.e\s,;\])]*|{_BOX}(?:[\s,;].*)?", re.IGNORECASE)
_ONLY_NUMBERS = re.compile(r"[-+.,;:\s\[\]()]*\d(?:[-+.,;:\s\[\]()\d]|(?<=\d)e(?=[-+\d]))*", re.IGNORECASE)
_ANNOTATION_FILE = re.compile(r'\s*(<\?xml|<annotation|\{\s*"|\[\s*\{|# (Compatible with )?PASCAL|% bbGt)')
_HEADER_ROW = re.compile(r"\w+:\S+|#.*|[\w.]+([,;\t]\w+){3,}")
# Image generators write their settings under the prompt. The negative prompt is what the picture does not show.
_SETTINGS = re.compile(r"^(Negative prompt:|Steps: \d+,).*", re.MULTILINE | re.DOTALL)


@dataclass
class Sidecars:
    """`shared` are the files that several photos could own."""

    captions: list[tuple[str, str]] = field(default_factory=list)
    shared: list[str] = field(default_factory=list)
    label_files: int = 0


def is_numbers(text: str) -> bool:
    """Whether it is a label's row: only numbers, or a class's name with a box."""
    row = text.strip()[:500]
    return bool(_ONLY_NUMBERS.fullmatch(row) or _BOX_ROW.fullmatch(row))


def read_sidecars(folder: Path, files: list[str]) -> Sidecars:
    found = Sidecars()
    for file, photos in owners_of(files).items():
        text = read_text(folder / file)
        lines = _caption_lines(text)
        if not lines:
            found.label_files += bool(text.strip())
        elif sum(not is_raw(photo) for photo in photos) > 1:  # A camera's RAW file and its JPEG are one shot.
            found.shared.append(file)
        else:
            found.captions += [(photo, line) for photo in photos for line in lines]
    return found


def owners_of(files: list[str]) -> dict[str, list[str]]:
    """The photos that each text file could describe. A photo's closest name wins: dog.jpg.txt, dog.txt, DOG.txt."""
    texts = [file for file in files if Path(file).suffix.lower() in _SUFFIXES]
    photos = list(filter(is_picture, files)) if texts else []
    owners: dict[str, list[str]] = {}
    for spelling in (_composed, fold):
        for with_suffix in (True, False):
            taken = {photo for each in owners.values() for photo in each}
            free = defaultdict(list)
            for photo in photos:
                if photo not in taken:
                    free[spelling(photo if with_suffix else Path(photo).stem)].append(photo)
            names = {file: spelling(Path(file).stem) for file in texts if file not in owners}
            owners |= {file: free[name] for file, name in names.items() if name in free}
    return dict(sorted(owners.items()))


def _composed(name: str) -> str:
    return unicodedata.normalize("NFC", name)


def _caption_lines(text: str) -> list[str]:
    if _ANNOTATION_FILE.match(text):
        return []
    lines = [line.strip() for line in _SETTINGS.sub("", text).split("\n") if line.strip()]
    words = [line for line in lines if not is_numbers(line)]
    return words if len(words) == len(lines) else [line for line in words if not _HEADER_ROW.fullmatch(line)]
