"""COCO instances JSON, as COCO, LVIS, CVAT, Label Studio, Roboflow and wordpatch write it."""

import json
import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeVar

from store.errors import InvalidInputError
from store.inputs.text import clean_text, read_text
from store.records import Box

Fields = dict[str, Any]
Parsed = TypeVar("Parsed")
_SECTIONS = {"images": "image", "categories": "category", "annotations": "annotation"}
_NAME_KEYS = ("file_name", "coco_url", "filename", "flickr_url")  # LVIS 1.0 has only the addresses.
_HOW = "Export the labels in the COCO format, and give the .json file from the archive."


@dataclass(frozen=True, slots=True)
class Drawn:
    """An annotation in the file's own pixels. `outlined` is true of a polygon."""

    id: int | str | None
    category: int
    box: Box | None
    crowd: bool
    outlined: bool


@dataclass(eq=False)
class Entry:
    """One of the file's images. A size of 0 is unknown. The sets are those of `AnnotatedPhoto`.

    Roboflow gives `original_name`. wordpatch gives `stored_as`, a root and a path, and `as_stored` for boxes that
    disregard the EXIF tag. It gives a video's frames their `time`.
    """

    id: int | str
    name: str
    width: float
    height: float
    original_name: str | None
    stored_as: tuple[str, str] | None
    time: float | None
    as_stored: bool
    searched: frozenset[int] | None
    incomplete: frozenset[int]
    drawn: list[Drawn] = field(default_factory=list)


@dataclass(frozen=True)
class LabelFile:
    path: Path
    classes: list[str]
    entries: list[Entry]
    from_label_studio: bool


def read_coco(path: Path) -> LabelFile:
    document = _document(path)
    categories = _by_id(path, _parsed(path, document, "categories", _category))
    if not categories and document["annotations"]:
        raise InvalidInputError(f"{path} is not COCO instances JSON, since it lists no categories. {_HOW}")
    classes, positions = _classes(document, categories)
    entries = _by_id(path, _parsed(path, document, "images", lambda fields: _entry(fields, positions)))
    for entry, drawn in _parsed(path, document, "annotations", lambda fields: _drawn(fields, entries, positions)):
        entry.drawn.append(drawn)
    corners = [max(each.box) for entry in entries.values() for each in entry.drawn if each.box]
    if corners and max(corners) <= 1.01:
        raise InvalidInputError(f"{path}: its boxes are shares of the picture's sides, where COCO's are pixels.")
    info = document.get("info")
    from_label_studio = isinstance(info, dict) and info.get("contributor") == "Label Studio"
    return LabelFile(path, classes, list(entries.values()), from_label_studio)


def _document(path: Path) -> Fields:
    if not path.is_file():
        raise InvalidInputError(f"There is no label file at {path}.")
    if path.suffix.lower() in (".zip", ".xml", ".yaml", ".yml"):
        raise InvalidInputError(f"{path} is not COCO instances JSON. {_HOW}")
    try:
        document = json.loads(read_text(path), object_hook=_with_outline_as_box, strict=False)
    except json.JSONDecodeError as error:
        raise InvalidInputError(f"{path}, line {error.lineno}, column {error.colno}: this is not JSON.") from None
    except (ValueError, RecursionError):
        raise InvalidInputError(f"{path} is not COCO instances JSON. {_HOW}") from None
    for section in _SECTIONS:
        if not isinstance(document, dict) or not isinstance(document.get(section), list):
            raise InvalidInputError(f"{path} is not COCO instances JSON, since it has no list of {section}. {_HOW}")
    return dict(document)


def _with_outline_as_box(fields: Fields) -> Fields:
    """Outlines are most of a file, and would take many times its size in memory. One is kept only in place of a box."""
    outline = fields.pop("segmentation", None)
    if outline and isinstance(outline, list):
        fields["outline"] = () if fields.get("bbox") else outline
    return fields


def _parsed(path: Path, document: Fields, section: str, parse: Callable[[Fields], Parsed]) -> Iterator[Parsed]:
    for number, fields in enumerate(document[section], start=1):
        try:
            if not isinstance(fields, dict):
                raise InvalidInputError("is not an object with named fields")
            yield parse(fields)
        except InvalidInputError as error:
            known = fields if isinstance(fields, dict) else {}
            named = f"number {number}" if known.get("id") is None else _shown(known["id"])
            raise InvalidInputError(f"{path}: the {_SECTIONS[section]} {named} {error}.") from None


def _by_id(path: Path, listed: Iterator[tuple[str, str, Parsed]]) -> dict[str, Parsed]:
    """Files that were joined often repeat ids, and then a box could be of either photo or class."""
    found: dict[str, tuple[str, Parsed]] = {}
    for key, name, parsed in listed:
        if (first := found.setdefault(key, (name, parsed))[0]) != name:
            raise InvalidInputError(f"{path}: {first} and {name} share the id {key}.")
    return {key: parsed for key, (_, parsed) in found.items()}


def _category(fields: Fields) -> tuple[str, str, str]:
    if not isinstance(fields.get("name"), str | int | float) or not (name := clean_text(str(fields["name"]))):
        raise InvalidInputError("has no name")
    return _key(fields.get("id"), "id"), name, name


def _classes(document: Fields, names: dict[str, str]) -> tuple[list[str], dict[str, int]]:
    """The classes, and each id's place among them. Roboflow lists the set's own name as an unused parent of all."""
    parents = {str(each.get("supercategory")) for each in document["categories"] if each.get("supercategory")}
    parents -= {str(each["name"]) for each in document["categories"] if each.get("supercategory") == each["name"]}
    used = {_plain(each.get("category_id")) for each in document["annotations"] if isinstance(each, dict)}
    classes: dict[str, tuple[int, str]] = {}
    positions = {
        key: classes.setdefault(name.casefold(), (len(classes), name))[0]
        for key, name in names.items()
        if key in used or name not in parents
    }
    return [name for _, name in classes.values()], positions


def _entry(fields: Fields, positions: dict[str, int]) -> tuple[str, str, Entry]:
    def classes(key: str) -> frozenset[int]:
        if not isinstance(ids := fields.get(key) or [], list):
            raise InvalidInputError(f"has {key} that are not a list")
        return frozenset(positions[each] for each in map(_plain, ids) if each in positions)

    name = next((fields[key] for key in _NAME_KEYS if fields.get(key)), None)
    if not isinstance(name, str):
        raise InvalidInputError("has no file_name")
    key, extra, stored = _key(fields.get("id"), "id"), fields.get("extra"), (fields.get("root"), fields.get("path"))
    original = extra.get("name") if isinstance(extra, dict) else None
    entry = Entry(
        id=fields["id"] if isinstance(fields["id"], int) else key,
        name=name,
        width=max(_number(fields.get("width") or 0, "width"), 0),
        height=max(_number(fields.get("height") or 0, "height"), 0),
        original_name=original if isinstance(original, str) else None,
        stored_as=(str(stored[0]), str(stored[1])) if all(stored) else None,
        time=fields["time"] if all(stored) and isinstance(fields.get("time"), int | float) else None,
        as_stored="exif_orientation" in fields,
        searched=classes("neg_category_ids") if "neg_category_ids" in fields else None,
        incomplete=classes("not_exhaustive_category_ids"),
    )
    return key, name, entry


def _drawn(fields: Fields, entries: dict[str, Entry], positions: dict[str, int]) -> tuple[Entry, Drawn]:
    image, category = (_key(fields.get(key), key) for key in ("image_id", "category_id"))
    if image not in entries:
        raise InvalidInputError(f"is of the image {_shown(image)}, which the file does not list")
    if category not in positions:
        raise InvalidInputError(f"is of the category {_shown(category)}, which the file does not list")
    own = fields.get("id")
    crowd = _flag(fields, "iscrowd") or _flag(fields, "ignore")
    own = own if own is None or isinstance(own, int) else _plain(own)
    return entries[image], Drawn(own, positions[category], _box(fields), crowd, "outline" in fields)


def _box(fields: Fields) -> Box | None:
    if bbox := fields.get("bbox"):
        if not isinstance(bbox, list) or len(bbox) != 4:
            raise InvalidInputError(f"has the bbox {_shown(bbox)}, which is not x, y, width and height")
        if bbox == [None] * 4:
            return None
        x, y, width, height = (_number(each, "bbox") for each in bbox)
        box = _around([x, y, x + width, y + height])
    elif outline := fields.get("outline"):
        rings = (ring if isinstance(ring, list) else [ring] for ring in outline)
        box = _around([_number(each, "segmentation") for ring in rings for each in ring])
    else:
        return None
    attributes = fields.get("attributes")
    if box and isinstance(attributes, dict) and isinstance(angle := attributes.get("rotation"), int | float) and angle:
        return _around_rotated(box, math.radians(_number(angle, "rotation")))
    return box


def _around(points: list[float]) -> Box | None:
    """Of x, y, x, y and so on. None if it has no area."""
    xs, ys = points[::2], points[1::2]
    return (min(xs), min(ys), max(xs), max(ys)) if len(set(xs)) > 1 and len(set(ys)) > 1 else None


def _around_rotated(box: Box, angle: float) -> Box:
    """CVAT gives a rotated rectangle as it was before it was turned about its centre."""
    (x1, y1, x2, y2), cos, sin = box, abs(math.cos(angle)), abs(math.sin(angle))
    x, y, across, down = (x1 + x2) / 2, (y1 + y2) / 2, (x2 - x1) / 2, (y2 - y1) / 2
    across, down = across * cos + down * sin, across * sin + down * cos
    return x - across, y - down, x + across, y + down


def _flag(fields: Fields, key: str) -> bool:
    value = fields.get(key) or 0
    if isinstance(value, str) and (word := clean_text(value).lower()) in ("true", "false"):
        return word == "true"
    return bool(_number(value, key))


def _number(value: Any, key: str) -> float:
    try:
        if math.isfinite(number := float(value)):
            return number
    except (TypeError, ValueError, OverflowError):
        pass
    raise InvalidInputError(f"has {_shown(value)} in its {key}, where a number belongs")


def _key(value: object, key: str) -> str:
    if not isinstance(value, str | int | float) or not (plain := _plain(value)):
        raise InvalidInputError(f"has no {key}")
    return plain


def _plain(value: object) -> str:
    """An id as text. Data frames write 12 as 12.0."""
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    return clean_text(value) if isinstance(value, str) else str(value)


def _shown(value: object) -> str:
    return clean_text(value if isinstance(value, str) else json.dumps(value))[:60]
