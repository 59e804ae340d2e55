"""Telling which photo a name means, when the two were written by different programs."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Generic, NamedTuple, TypeVar
from urllib.parse import unquote

from indexer.captions.folders import Parts, could_be_same_folder
from indexer.pictures import RAW_SUFFIXES, SUFFIXES
from store.files import is_url
from store.records import coco_id

Item = TypeVar("Item")

# How far a name is from a photo's path. The closest agreement wins.
EXACT, RESPELLED, SHORTENED, LENGTHENED, COCO_ID, OTHER_FOLDERS = range(6)

_PICTURES = SUFFIXES | RAW_SUFFIXES
_ABSOLUTE = re.compile(r"[/~]|\.\./|\w+:/")
_SERVED_FILE = "/local-files/?d="  # Label Studio's address for a file on its own disk.


class Name(NamedTuple):
    """A path, whatever its letter case, slashes or Unicode form. `suffix` is a picture's, or empty.

    `from_elsewhere` is true of URLs, and of paths that are absolute or climb out of their folder.
    """

    parts: Parts
    suffix: str
    from_elsewhere: bool

    @property
    def stem(self) -> str:
        return self.parts[-1] if self.parts else ""


def fold(text: str) -> str:
    return unicodedata.normalize("NFKC", unicodedata.normalize("NFKC", text).casefold())


def is_picture(name: str) -> bool:
    return _suffix(_path(name)) in _PICTURES


def is_raw(name: str) -> bool:
    return _suffix(name) in RAW_SUFFIXES


def split_name(name: str) -> Name:
    path = fold(_path(name))
    stem, _, suffix = path.rpartition(".") if is_picture(name) else (path, "", "")
    parts = tuple(part for part in stem.split("/") if part not in ("", ".", ".."))
    return Name(parts, suffix.replace("jpeg", "jpg"), bool(_ABSOLUTE.match(path)))


def coco_number(name: str) -> int | None:
    return coco_id(_path(name))


def _suffix(path: str) -> str:
    return path[path.rfind(".") :].lower()


def _path(name: str) -> str:
    """Of a URL, the part that names the file."""
    if _SERVED_FILE in name:
        name = unquote(name.replace(_SERVED_FILE, "/"))
    elif is_url(name):
        path = unquote(name.partition("?")[0])
        name = path if _suffix(path) in _PICTURES else name
    return name.replace("\\", "/")


@dataclass(frozen=True)
class _Entry(Generic[Item]):
    name: Name
    tops: Parts
    item: Item


class NameIndex(Generic[Item]):
    """With `any_folder`, a file name that only one item has is enough, whatever folders stand before it."""

    def __init__(self, any_folder: bool = False) -> None:
        self._any_folder = any_folder
        self._exact: dict[str, list[Item]] = defaultdict(list)
        self._coco: dict[int | None, list[Item]] = defaultdict(list)
        self._whole: dict[Parts, list[_Entry[Item]]] = defaultdict(list)
        self._with_top: dict[Parts, list[_Entry[Item]]] = defaultdict(list)
        self._endings: dict[Parts, list[_Entry[Item]]] = defaultdict(list)
        self._folders: set[Parts] = set()

    def add(self, path: str, item: Item, tops: Iterable[str] = ()) -> None:
        """`tops` are the names of the folder that the path starts from, which other names may spell out."""
        entry = _Entry(split_name(path), tuple(dict.fromkeys(map(fold, tops))), item)
        parts = entry.name.parts
        self._exact[unicodedata.normalize("NFC", path)].append(item)
        self._whole[parts].append(entry)
        for top in entry.tops:
            self._with_top[top, *parts].append(entry)
        for start in range(1, len(parts)):
            self._endings[parts[start:]].append(entry)
        if (number := coco_number(path)) is not None:
            self._coco[number].append(item)
        self._folders.update([(top,) for top in entry.tops], [parts[:stop] for stop in range(1, len(parts))])

    def closest(self, name: str) -> tuple[int, list[Item]]:
        """The best agreement's distance, and all that reach it. Several mean that the name is ambiguous."""
        return next(((distance, items) for distance, items in self._candidates(name) if items), (EXACT, []))

    def _candidates(self, text: str) -> Iterator[tuple[int, list[Item]]]:
        yield EXACT, self._exact.get(unicodedata.normalize("NFC", text), [])
        name = split_name(text)
        parts = name.parts
        yield RESPELLED, _items(_found(name, parts, self._whole, self._with_top))
        yield SHORTENED, _items(_found(name, parts, self._endings))
        for start in range(1, len(parts) - 1):
            yield LENGTHENED, _items(_found(name, parts[start:], self._with_top))
            entries = _found(name, parts[start:], self._whole)
            yield LENGTHENED, _items(entry for entry in entries if self._could_mean(name, entry))
        yield COCO_ID, self._coco.get(coco_number(text), [])
        namesakes = _found(name, parts[-1:], self._whole, self._endings)
        # Frames of videos can have thousands of namesakes, and then the name means none of them alone anyway.
        if any(self._could_mean(name, entry) for entry in namesakes[:10]):
            yield OTHER_FOLDERS, _items(namesakes)

    def _could_mean(self, name: Name, entry: _Entry[Item]) -> bool:
        return self._any_folder or could_be_same_folder(
            name.parts, name.from_elsewhere, entry.name.parts, entry.tops, self._folders
        )


def _found(name: Name, key: Parts, *tables: dict[Parts, list[_Entry[Item]]]) -> list[_Entry[Item]]:
    """A name without a suffix agrees with any suffix."""
    entries = (entry for table in tables for entry in table.get(key, ()))
    return [entry for entry in entries if not name.suffix or entry.name.suffix in ("", name.suffix)]


def _items(entries: Iterable[_Entry[Item]]) -> list[Item]:
    return [entry.item for entry in entries]
