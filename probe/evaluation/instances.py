"""A COCO instances file, matched with a collection's photos."""

import json
import math
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from store import StoredPhoto
from store.errors import InvalidInputError
from store.inputs.text import clean_text, read_text
from store.records import Box, coco_id, normal_form


@dataclass(frozen=True)
class Annotation:
    """`box` is scaled to the photo's size in the collection. `category` is a position in `Instances.classes`."""

    id: int | str | None
    category: int
    box: Box
    crowd: bool


@dataclass(frozen=True)
class AnnotatedPhoto:
    photo: StoredPhoto
    image_id: int | str
    file_name: str
    annotations: list[Annotation] = field(default_factory=list)


@dataclass(frozen=True)
class Instances:
    """`unknown` are the file's pictures that match no photo. `turned` do, but with width and height swapped."""

    classes: list[str]
    photos: list[AnnotatedPhoto]
    unknown: list[str]
    turned: list[str]


def read_instances(path: Path, photos: Iterable[StoredPhoto]) -> Instances:
    names = _PhotoNames(photos)
    try:
        return _matched(json.loads(read_text(path), object_hook=_without_outline), names, path)
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError) as error:
        raise InvalidInputError(
            f"{path} is not COCO instances JSON, with images, categories and annotations that have a bbox ({error!r})."
        ) from None


def _without_outline(fields: dict[str, Any]) -> dict[str, Any]:
    """Outlines are most of a file, and would take many times its size in memory."""
    fields.pop("segmentation", None)
    return fields


def _matched(document: dict[str, Any], names: "_PhotoNames", path: Path) -> Instances:
    categories = _categories(document)
    classes = list(dict.fromkeys(categories.values()))
    positions = {name: position for position, name in enumerate(classes)}
    images = _by_id(document["images"], "file_name")
    instances, by_photo, by_image = Instances(classes, [], [], []), dict[int, AnnotatedPhoto](), {}
    for key, image in images.items():
        file_name = image["file_name"]
        matches = names.matching(file_name, image.get("root"), image.get("path"))
        matches = matches or names.matching(clean_text(file_name))
        if len(matches) > 1:
            raise InvalidInputError(f"{file_name} in {path} could be any of {len(matches)} photos.")
        if not matches:
            instances.unknown.append(file_name)
        elif _is_turned(image, matches[0]):
            instances.turned.append(file_name)
        else:
            entry = by_image[key] = by_photo.setdefault(
                matches[0].id, AnnotatedPhoto(matches[0], image["id"], file_name)
            )
            if entry.file_name != file_name and coco_id(file_name) is None:
                raise InvalidInputError(f"{entry.file_name} and {file_name} in {path} both fit one photo.")
    for fields in document["annotations"]:
        image, name = images[str(fields["image_id"])], categories[str(fields["category_id"])]
        if owner := by_image.get(str(image["id"])):
            box, crowd = _scaled(fields["bbox"], image, owner.photo), bool(int(fields.get("iscrowd") or 0))
            owner.annotations.append(Annotation(fields.get("id"), positions[name], box, crowd))
    instances.photos.extend(by_photo[photo_id] for photo_id in sorted(by_photo))
    return instances


def _by_id(entries: list[dict[str, Any]], name: str) -> dict[str, dict[str, Any]]:
    """Files that were joined often repeat ids, and then a box could be of either photo or class."""
    found: dict[str, dict[str, Any]] = {}
    for entry in entries:
        if (first := found.setdefault(str(entry["id"]), entry))[name] != entry[name]:
            raise ValueError(f"{first[name]} and {entry[name]} share the id {entry['id']}")
    return found


def _categories(document: dict[str, Any]) -> dict[str, str]:
    """Each id's name. Some tools list the data set's own name as an unused parent of all classes."""
    used = {str(fields["category_id"]) for fields in document["annotations"]}
    listed = _by_id(document["categories"], "name").values()
    parents = {each.get("supercategory") for each in listed if each.get("supercategory") != each["name"]}
    kept = (each for each in listed if str(each["id"]) in used or each["name"] not in parents)
    return {str(each["id"]): _class_name(each) for each in kept}


def _class_name(category: dict[str, Any]) -> str:
    if category["name"] is None or not (name := clean_text(str(category["name"]))):
        raise ValueError(f"the category {category['id']} has no name")
    return name


def _is_turned(image: dict[str, Any], photo: StoredPhoto) -> bool:
    """As when boxes were drawn without regard to a photo's rotation."""
    width, height = float(image.get("width") or 0), float(image.get("height") or 0)
    return width != height and (width, height) == (photo.height, photo.width)


def _scaled(bbox: list[Any], image: dict[str, Any], photo: StoredPhoto) -> Box:
    x, y, width, height = map(float, bbox)
    if not math.isfinite(x + y + width + height):
        raise ValueError(f"the box {bbox} is not finite")
    across = photo.width / float(image["width"]) if photo.width and image.get("width") else 1
    down = photo.height / float(image["height"]) if photo.height and image.get("height") else 1
    (x1, x2), (y1, y2) = sorted((x, x + width)), sorted((y, y + height))
    return x1 * across, y1 * down, x2 * across, y2 * down


class _PhotoNames:
    """A file may name a photo with fewer folders than the collection does, with more, or by its COCO number."""

    def __init__(self, photos: Iterable[StoredPhoto]) -> None:
        self._by_path: dict[object, list[StoredPhoto]] = defaultdict(list)
        self._by_ending: dict[object, list[StoredPhoto]] = defaultdict(list)
        for photo in photos:
            paths = {normal_form(path) for path in (photo.path, photo.file or photo.path)}
            for path in paths | {f"{normal_form(photo.root)}/{path}" for path in paths}:
                self._by_path[path].append(photo)
            for ending in {ending for path in paths for ending in _endings(path)} | {coco_id(photo.path)} - {None}:
                self._by_ending[ending].append(photo)

    def matching(self, file_name: str, root: object = None, path: object = None) -> list[StoredPhoto]:
        """`root` and `path` are in the files that wordpatch writes."""
        name = normal_form(file_name.replace("\\", "/")).removeprefix("./")
        candidates = (
            self._by_path.get(normal_form(f"{root}/{path}")),
            self._by_path.get(name),
            self._by_ending.get(name),
            *map(self._by_path.get, _endings(name)),
            self._by_ending.get(coco_id(name)),
        )
        return next(filter(None, candidates), [])


def _endings(path: str) -> list[str]:
    """a/b/c, b/c and c."""
    steps = path.split("/")
    return ["/".join(steps[start:]) for start in range(len(steps))]
