"""photo.txt beside photo.jpg, with one caption a line."""

from pathlib import Path

from indexer.captions.document import Captioned
from indexer.captions.names import is_picture
from store.text import read_text


def read(folder: Path, files: list[str]) -> Captioned:
    texts = {Path(file).stem: file for file in files if Path(file).suffix.lower() in (".txt", ".caption")}
    photos = list(filter(is_picture, files))
    taken = {Path(photo).stem for photo in photos}
    in_other_case = {stem.casefold(): file for stem, file in texts.items() if stem not in taken}
    for photo in photos:
        stem = Path(photo).stem
        if sidecar := texts.get(photo) or texts.get(stem) or in_other_case.get(stem.casefold()):
            yield from ((photo, line) for line in read_text(folder / sidecar).split("\n"))
