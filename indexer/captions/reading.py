"""Reading captions in any format. To add one, write a module with `recognises` and `read`, and list it here."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

from indexer.captions import coco, flickr, json_records, karpathy, parquet, sidecars, table
from indexer.captions.document import Captioned, Document
from store.errors import InvalidInputError

# The first that recognises a file reads it.
FORMATS = {
    "Parquet": parquet,
    "COCO JSON": coco,
    "Karpathy JSON": karpathy,
    "JSON Lines": json_records,
    "Flickr tokens": flickr,
    "CSV with a header such as image,caption": table,
}
_METADATA = ("metadata.jsonl", "metadata.csv", "metadata.parquet")
# Terminal colours, control characters, stray byte-order marks, and the half characters that JSON can spell.
_INVISIBLE = re.compile(r"\x1b\[[\d;]*m|[\x00-\x08\x0e-\x1b\x7f\ufeff\ud800-\udfff]")


def read_captions(path: Path, column: str | None = None) -> dict[str, list[str]]:
    """Each photo's name, as the file or folder gives it, with its captions in order."""
    if not path.exists():
        raise InvalidInputError(f"There is no caption file or folder at {path}.")
    captions: dict[str, list[str]] = {}
    for name, text in _read_folder(path, column) if path.is_dir() else _read_file(Document(path, column)):
        if caption := " ".join(_INVISIBLE.sub("", text).split()):
            captions.setdefault(name, []).append(caption)
    if not captions:
        looked_for = f" Expected {', '.join(_METADATA)}, or photo.txt beside photo.jpg." if path.is_dir() else ""
        raise InvalidInputError(f"{path} holds no captions.{looked_for}")
    if all(caption.isdigit() for texts in captions.values() for caption in texts):
        raise InvalidInputError(f"{path} holds numbers where captions should be. Is a column missing?")
    return captions


def _read_file(document: Document) -> Captioned:
    for caption_format in FORMATS.values():
        if caption_format.recognises(document):
            yield from caption_format.read(document)
            return
    if document.lines:
        raise document.error(
            f"it starts with {document.lines[0][1]!r:.60}, which fits no caption format ({'; '.join(FORMATS)})"
        )


def _read_folder(top: Path, column: str | None) -> Captioned:
    for folder, files in _folders(top):
        prefix = "".join(part + "/" for part in folder.relative_to(top).parts)
        sources = [_read_file(Document(folder / file, column)) for file in files if file.lower() in _METADATA]
        for source in (*sources, sidecars.read(folder, files)):
            yield from ((prefix + name, caption) for name, caption in source)


def _folders(top: Path) -> Iterator[tuple[Path, list[str]]]:
    visited = set()
    for folder, subfolders, files in os.walk(top, followlinks=True):
        if (real := Path(folder).resolve()) in visited:
            subfolders.clear()
            continue
        visited.add(real)
        subfolders[:] = sorted(name for name in subfolders if not name.startswith("."))
        yield Path(folder), sorted(name for name in files if not name.startswith("."))
