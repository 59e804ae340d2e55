"""Which columns of a table, or keys of a record, name the photo and hold its captions."""

import re
from collections.abc import Iterable, Mapping, Sequence
from itertools import chain, islice, pairwise
from typing import Any

from indexer.captions.formats.document import Captioned, Document
from indexer.captions.names import is_picture, is_url
from store.inputs.tables import header_key

SAMPLE_ROWS = 200
# All as `header_key` spells them, and in order of preference.
_FILES = ("filename", "filenames", "imagename", "imagepath", "filepath", "imagefile", "image", "img", "photo")
_PHOTOS = (*_FILES, "picture", "file", "path", "cocoid", "imageid", "imgid", "photoid")
ROW_KEYS = ("name", "key", "id")  # They name the row, and the photo only if nothing else does.
_ID_ENDINGS = ("id", "ids", "no", "nr", "num", "number", "key")
_CAPTIONS = (r"(caption)s?(?:\d*|str|text)", r"(text|comment|sentence|description|prompt|alttext|raw)s?\d*")
_ABOUT_A_PHOTO = re.compile(r"(.*(image|img|photo|pic|picture|file|frame)(name|path|id|no|nr|num|number|key|stem)s?)")
_OTHER_PICTURE = re.compile(r"mask|thumb|depth|preview|conditioning|segment")
_NEITHER = re.compile(
    r"(comment|caption|sent|sentence|row)(number|id|ids)|index|unnamed\d*|split|url|width|height|score|date|licen[cs]e"
    r"|lang(uage)?|(label|class|category|target)(s|es|id|name)?|categories|bbox(es)?|box(es)?|[xy](min|max)|[xy]\d?"
)


def names_photos(header: str) -> bool:
    key = header_key(header)
    return key in (*_PHOTOS, *ROW_KEYS) or bool(_ABOUT_A_PHOTO.fullmatch(key))


def is_caption(header: str) -> bool:
    return any(re.fullmatch(pattern, header_key(header)) for pattern in _CAPTIONS)


def photo_column(document: Document, headers: Sequence[str], sample: Sequence[Sequence[Any]]) -> int | None:
    """What a column holds counts for more than its header, so that a row's number never outranks its file's name.

    `sample` has the first rows. None means that no column names photos.
    """
    keys = list(map(header_key, headers))
    if document.photo_column is not None:
        if header_key(document.photo_column) not in keys:
            raise document.error(f"it has no column '{document.photo_column}'. It has: {_listing(headers)}")
        return keys.index(header_key(document.photo_column))
    asked = document.column and header_key(document.column)
    values = {
        at: [text for row in sample if at < len(row) and (text := _as_name(row[at]))]
        for at, key in enumerate(keys)
        if not (is_caption(key) or key == asked or _OTHER_PICTURE.search(key))
    }
    blank = [at for at, texts in values.items() if sample and not texts and keys[at] in _FILES]
    values = {at: texts for at, texts in values.items() if texts or not sample}
    pictures = [at for at, texts in values.items() if 2 * sum(map(is_picture, texts)) > len(texts)]
    links = [at for at, texts in values.items() if texts and is_url(texts[0])]
    named = [at for at in values if names_photos(keys[at]) and keys[at] not in ROW_KEYS]
    row_keys = [at for at in values if keys[at] in ROW_KEYS]
    counting = [at for at in (*named, *row_keys) if _counts_rows(values[at])]
    for candidates in (
        [at for at in pictures if at not in links or keys[at] in _FILES],
        [at for at in named if not keys[at].endswith(_ID_ENDINGS)],
        [at for at in named or row_keys if at not in counting],
        pictures,
        named,
    ):
        if candidates:
            return _preferred(document, headers, candidates, values)
    if counting and blank:
        raise document.error(f"'{headers[blank[0]]}' is empty, and '{headers[counting[0]]}' only counts the rows")
    unknown = [at for at in values if keys[at] and at not in counting and not _NEITHER.fullmatch(keys[at])]
    # One unknown column is the captions', unless they are known to be elsewhere.
    if counting and len(unknown) > (0 if document.column or any(map(is_caption, keys)) else 1):
        raise _unclear(document, headers, [*counting, *unknown], f"'{headers[counting[0]]}' counts the rows, so ")
    return counting[0] if counting else None


def caption_columns(document: Document, headers: Sequence[str], name_at: int) -> list[int]:
    """The column asked for, else those of a usual name (caption_1 and caption_2 both count), else the only other."""
    others = {at: header_key(header) for at, header in enumerate(headers) if at != name_at and header_key(header)}
    listing = _listing([headers[at] for at in others])
    if document.column is not None:
        if asked := [at for at, header in others.items() if header == header_key(document.column)]:
            return asked
        raise document.error(f"it has no caption column '{document.column}'. Its other columns: {listing}")
    for pattern in _CAPTIONS:
        found = {at: match[1] for at, header in others.items() if (match := re.fullmatch(pattern, header))}
        if len(set(found.values())) == 1:
            return list(found)
    if len(others) == 1 and not any(names_photos(key) or _NEITHER.fullmatch(key) for key in others.values()):
        return list(others)
    raise document.error(
        f"it is not clear which column holds the captions. Pass --caption-column with one of: {listing}"
    )


def no_photo_column(document: Document, headers: Sequence[str]) -> Exception:
    return document.error(f"none of its fields names a photo. Pass --photo-column with one of: {_listing(headers)}")


def read_records(document: Document, keys: Sequence[str], records: Iterable[Mapping[str, Any]]) -> Captioned:
    rest = iter(records)
    first = list(islice(rest, SAMPLE_ROWS))
    name_at = photo_column(document, keys, [[record.get(key) for key in keys] for record in first])
    if name_at is None:
        raise no_photo_column(document, keys)
    wanted = [keys[at] for at in caption_columns(document, keys, name_at)]
    for number, record in enumerate(chain(first, rest), start=1):
        place = f"record {number}"
        names = document.field(record, keys[name_at], place)
        if isinstance(names, dict):  # The Image feature of Hugging Face datasets.
            names = document.field(names, "path", place)
        names = names if isinstance(names, list) else [names]
        texts = [document.texts(record.get(key), place) for key in wanted]
        if len(names) > 1 and any(len(each) > 1 for each in texts):
            raise document.error(f"{place} is ambiguous: it has several photos and several captions. Split it")
        yield from ((document.name(name, place), text) for name in names for text in chain(*texts))


def _as_name(value: Any) -> str:
    if isinstance(value, list):
        value = value[0] if value else None
    if isinstance(value, dict):
        value = value.get("path")
    return "" if value is None else str(value).strip()


def _counts_rows(texts: Sequence[str]) -> bool:
    if not all(re.fullmatch(r"\d{1,9}(\.0)?", text) for text in texts):
        return False
    numbers = [int(float(text)) for text in texts]
    if len(numbers) == 1:
        return numbers[0] <= 1
    return all(later - earlier == 1 for earlier, later in pairwise(numbers)) or (
        min(numbers) <= 1 and max(numbers) <= 2 * len(set(numbers))  # Shuffled, or with rows deleted.
    )


def _preferred(document: Document, headers: Sequence[str], candidates: list[int], values: dict[int, list[str]]) -> int:
    keys = {header_key(headers[at]): at for at in reversed(candidates)}
    if known := [keys[key] for key in (*_PHOTOS, *ROW_KEYS) if key in keys]:
        # A path says all that its file's name does, and also which folder it is in.
        names = values[known[0]]
        longer = (at for at in candidates if len(values[at]) == len(names) and not any(map(is_url, values[at])))
        return next((at for at in longer if names and all(map(_is_path_of, values[at], names))), known[0])
    hinted = [at for at in candidates if names_photos(headers[at])] or candidates
    if len(hinted) > 1:
        raise _unclear(document, headers, hinted)
    return hinted[0]


def _is_path_of(path: str, name: str) -> bool:
    return path.replace("\\", "/").endswith("/" + name)


def _unclear(document: Document, headers: Sequence[str], candidates: list[int], reason: str = "") -> Exception:
    choices = _listing([headers[at] for at in candidates])
    return document.error(f"{reason}it is ambiguous which column names the photos. Pass --photo-column with: {choices}")


def _listing(headers: Sequence[str]) -> str:
    return f"{', '.join(header.strip() for header in headers):.300}" or "none"
