"""Telling which photo a name means, when the two were written by different people."""

import unicodedata
from collections import defaultdict
from collections.abc import Iterator
from typing import Generic, TypeVar

from indexer.pictures import SUFFIXES
from store.records import coco_id

Item = TypeVar("Item")
Parts = tuple[str, ...]
COCO_DISTANCE = 1 << 30


def is_picture(name: str) -> bool:
    return name[name.rfind(".") :].lower() in SUFFIXES


def split_name(name: str) -> tuple[Parts, str]:
    """A path's parts and its picture suffix, whatever the letter case, slashes or composition of accents."""
    path = unicodedata.normalize("NFC", name).casefold().replace("\\", "/")
    stem, _, suffix = path.rpartition(".") if is_picture(path) else (path, "", "")
    return tuple(part for part in stem.split("/") if part not in ("", ".")), suffix.replace("jpeg", "jpg")


class NameIndex(Generic[Item]):
    """Two names agree if one path ends with the other, with or without its suffix, or if both hold one COCO id."""

    def __init__(self) -> None:
        self._exact: dict[str, list[Item]] = defaultdict(list)
        self._whole: dict[Parts, list[tuple[str, Item]]] = defaultdict(list)
        self._endings: dict[Parts, list[tuple[str, Item]]] = defaultdict(list)
        self._coco: dict[int | None, list[Item]] = defaultdict(list)

    def add(self, path: str, item: Item, folder: str = "") -> None:
        """`folder` is what the path is relative to; other names may spell it out."""
        parts, suffix = split_name(path)
        self._exact[path].append(item)
        self._whole[parts].append((suffix, item))
        if folder:
            self._whole[split_name(folder)[0] + parts].append((suffix, item))
        for start in range(1, len(parts)):
            self._endings[parts[start:]].append((suffix, item))
        if (number := coco_id(path)) is not None:
            self._coco[number].append(item)

    def closest(self, name: str) -> tuple[int, list[Item]]:
        """How far the best agreement is from exact, and all that reach it. Several mean that the name is ambiguous."""
        return next(((distance, items) for distance, items in self._candidates(name) if items), (0, []))

    def _candidates(self, name: str) -> Iterator[tuple[int, list[Item]]]:
        yield 0, self._exact.get(name, [])
        parts, suffix = split_name(name)

        def agreeing(entries: list[tuple[str, Item]]) -> list[Item]:
            return [item for other, item in entries if other == suffix or not (other and suffix)]

        yield 1, agreeing(self._whole.get(parts, []))
        yield 2, agreeing(self._endings.get(parts, []))
        for start in range(1, len(parts)):
            yield 2 + start, agreeing(self._whole.get(parts[start:], []))
        yield COCO_DISTANCE, self._coco.get(coco_id(name.replace("\\", "/")), [])
