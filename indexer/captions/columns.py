"""Which columns of a table, or keys of a record, name the photo and hold its captions."""

import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from indexer.captions.document import Captioned, Document

# Both in order of preference, as `plain` spells them.
_NAMES = (
    *("filename", "filenames", "imagename", "imagepath", "filepath", "imagefile", "image", "img", "photo", "picture"),
    *("file", "path", "imageid", "imgid", "photoid", "cocoid", "name", "key", "id"),
)
_CAPTIONS = (r"(caption)s?\d*", r"(text|comment|sentence|description|prompt|alttext|raw)s?\d*")
_NOT_CAPTIONS = ("commentnumber", "captionnumber", "captionid", "index", "split", "url")


def plain(header: str) -> str:
    return re.sub(r"[\W_]", "", header.casefold())


def name_column(headers: Sequence[str]) -> int | None:
    spelled = [plain(header) for header in headers]
    suffixed = [name for name in spelled if name.endswith(("filename", "filenames"))]
    known = [name for name in _NAMES if name in spelled]
    choices = suffixed + known if len(suffixed) == 1 else known
    return spelled.index(choices[0]) if choices else None


def has_usual_caption(headers: Sequence[str]) -> bool:
    return any(re.fullmatch(pattern, plain(header)) for header in headers for pattern in _CAPTIONS)


def caption_columns(document: Document, headers: Sequence[str], name_at: int) -> list[int]:
    """The column asked for, else those of a usual name (caption_1 and caption_2 both count), else the only other."""
    others = {at: plain(header) for at, header in enumerate(headers) if at != name_at and plain(header)}
    listing = ", ".join(headers[at].strip() for at in others) or "none"
    if document.column is not None:
        if asked := [at for at, header in others.items() if header == plain(document.column)]:
            return asked
        raise document.error(f"it has no caption column '{document.column}'. Its other columns: {listing}")
    for pattern in _CAPTIONS:
        found = {at: match[1] for at, header in others.items() if (match := re.fullmatch(pattern, header))}
        if len(set(found.values())) == 1:
            return list(found)
    if len(others) == 1 and not set(others.values()) & {*_NAMES, *_NOT_CAPTIONS}:
        return list(others)
    raise document.error(
        f"it is not clear which column holds the captions. Pass --caption-column with one of: {listing}"
    )


def read_records(document: Document, keys: Sequence[str], records: Iterable[Mapping[str, Any]]) -> Captioned:
    name_at = name_column(keys)
    if name_at is None:
        raise document.error(f"none of its fields names a photo ({', '.join(keys):.200}). Call that one file_name")
    wanted = [keys[at] for at in caption_columns(document, keys, name_at)]
    for number, record in enumerate(records, start=1):
        place = f"record {number}"
        names = document.field(record, keys[name_at], place)
        if isinstance(names, dict):  # The Image feature of Hugging Face datasets.
            names = document.field(names, "path", place)
        for name in names if isinstance(names, list) else [names]:
            for key in wanted:
                for caption in document.texts(record.get(key), place):
                    yield document.name(name, place), caption
