"""Which columns of a table, or keys of a record, name the photo and hold its captions."""

import re
from collections.abc import Iterable, Sequence
from itertools import chain, islice, pairwise

from indexer.captions.formats.document import Captioned, Document, Record
from indexer.captions.names import is_picture
from store.files import is_url
from store.inputs.tables import header_key

SAMPLE_ROWS = 200
# All as `header_key` spells them, and in order of preference.
_FILES = ("filename", "filenames", "imagename", "imagepath", "filepath", "imagefile", "image", "img", "photo")
ROW_KEYS = ("name", "key", "id")  # They name the row, and the photo only if nothing else does.
_PHOTOS = (*_FILES, "picture", "file", "path", "cocoid", "imageid", "imgid", "photoid", *ROW_KEYS)
_ID_ENDINGS = ("id", "ids", "no", "nr", "num", "number", "key")
_CAPTIONS = (r"(caption)s?(?:\d*|str|text)", r"(text|comment|sentence|description|prompt|alttext|raw)s?\d*")
_ABOUT_A_PHOTO = re.compile(r"(.*(image|img|photo|pic|picture|file|frame)(name|path|id|no|nr|num|number|key|stem)s?)")
_OTHER_PICTURE = re.compile(r"mask|thumb|depth|preview|conditioning|segment")
_NEITHER = re.compile(
    r"(comment|caption|sent|sentence|row)(number|id|ids)|index|unnamed\d*|split|url|width|height|score|date|licen[cs]e"
    r"|lang(uage)?|(label|class|category|target)(s|es|id|name)?|categories|bbox(es)?|box(es)?|[xy](min|max)|[xy]\d?"
)


def names_photos(header: str) -> bool:
    return header_key(header) in _PHOTOS or bool(_ABOUT_A_PHOTO.fullmatch(header_key(header)))


def is_caption(header: str) -> bool:
    return any(re.fullmatch(pattern, header_key(header)) for pattern in _CAPTIONS)


def read_records(document: Document, headers: Sequence[str], records: Iterable[Record]) -> Captioned:
    rest = iter(records)
    sample = list(islice(rest, SAMPLE_ROWS))
    photo = photo_column(document, headers, sample)
    wanted = caption_columns(document, headers, photo)
    for number, record in enumerate(chain(sample, rest), start=1):
        place = f"record {number}"
        name = document.name(record, photo, place)
        yield from ((name, text) for header in wanted for text in document.texts(record.get(header), place))


def photo_column(document: Document, headers: Sequence[str], sample: Sequence[Record]) -> str:
    """What a column holds counts for more than its header, so that a row's number never outranks its file's name."""
    if document.photo_column is not None:
        return _asked_for(document, "column", document.photo_column, headers)[0]
    keys, asked = {header: header_key(header) for header in headers}, document.column and header_key(document.column)
    possible = [h for h, key in keys.items() if not (is_caption(key) or key == asked or _OTHER_PICTURE.search(key))]
    values = {h: names for h in possible if (names := _names(sample, h)) or not sample}
    pictures = [h for h, names in values.items() if 2 * sum(map(is_picture, names)) > len(names)]
    named = [h for h in values if names_photos(h) and keys[h] not in ROW_KEYS]
    ids = named or [h for h in values if keys[h] in ROW_KEYS]
    for candidates in (
        [h for h in pictures if keys[h] in _FILES or not is_url(values[h][0])],
        [h for h in named if not keys[h].endswith(_ID_ENDINGS)],
        [h for h in ids if not _counts_rows(values[h])],
        pictures,
        named,
    ):
        if candidates:
            return _preferred(document, {h: values[h] for h in candidates})
    if not ids:
        raise _choose(document, "none of its fields names a photo", "--photo-column", headers)
    others = [h for h in possible if (h in values or keys[h] in _FILES) and keys[h] and h not in ids]
    others = [h for h in others if not _NEITHER.fullmatch(keys[h])]
    # One other column is the captions', unless they are known to be elsewhere.
    if len(others) > (0 if asked or any(map(is_caption, headers)) else 1):
        problem = f"'{ids[0]}' counts the rows, so it is not clear which column names the photos"
        raise _choose(document, problem, "--photo-column", [*ids, *others])
    return ids[0]


def caption_columns(document: Document, headers: Sequence[str], photo: str) -> list[str]:
    """The column asked for, else those of a usual name (caption_1 and caption_2 both count), else the only other."""
    others = [header for header in headers if header != photo and header_key(header)]
    if document.column is not None:
        return _asked_for(document, "caption column", document.column, others)
    for pattern in _CAPTIONS:
        found = {header: match[1] for header in others if (match := re.fullmatch(pattern, header_key(header)))}
        if len(set(found.values())) == 1:
            return list(found)
    if len(others) == 1 and not (names_photos(others[0]) or _NEITHER.fullmatch(header_key(others[0]))):
        return others
    raise _choose(document, "it is not clear which column holds the captions", "--caption-column", others)


def _asked_for(document: Document, kind: str, name: str, headers: Sequence[str]) -> list[str]:
    if found := [header for header in headers if header_key(header) == header_key(name)]:
        return found
    raise document.error(f"it has no {kind} '{name}'. Choose from: {', '.join(headers):.300}")


def _names(sample: Sequence[Record], header: str) -> list[str]:
    values = (record.get(header) for record in sample)
    values = (value[0] if isinstance(value, list) and value else value for value in values)
    values = (value.get("path") if isinstance(value, dict) else value for value in values)
    return [name for value in values if value is not None and (name := str(value).strip())]


def _counts_rows(names: Sequence[str]) -> bool:
    if not all(re.fullmatch(r"\d{1,9}(\.0)?", name) for name in names):
        return False
    numbers = [int(float(name)) for name in names]
    if len(numbers) == 1:
        return numbers[0] <= 1
    return all(later - earlier == 1 for earlier, later in pairwise(numbers)) or (
        min(numbers) <= 1 and max(numbers) <= 2 * len(set(numbers))  # Shuffled, or with rows deleted.
    )


def _preferred(document: Document, candidates: dict[str, list[str]]) -> str:
    """The most usual header, unless another column holds the same names with their folders."""
    if usual := next((header for key in _PHOTOS for header in candidates if header_key(header) == key), None):
        names = candidates[usual]
        paths = (h for h, own in candidates.items() if len(own) == len(names) > 0 and all(map(_is_path_of, own, names)))
        return next(paths, usual)
    hinted = list(filter(names_photos, candidates)) or list(candidates)
    if len(hinted) > 1:
        raise _choose(document, "it is not clear which column names the photos", "--photo-column", hinted)
    return hinted[0]


def _is_path_of(path: str, name: str) -> bool:
    return not is_url(path) and path.replace("\\", "/").endswith("/" + name)


def _choose(document: Document, problem: str, option: str, headers: Sequence[str]) -> Exception:
    return document.error(f"{problem}. Pass {option} with one of: {', '.join(headers) or 'none':.300}")
