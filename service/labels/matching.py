"""Which photo each image of a label file means.

If the picture that was labelled lies beside the file, it decides. Otherwise the name does, as for captions.
"""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from indexer.captions.folders import is_unique_name
from indexer.captions.locating import Locations, PictureFinder
from indexer.captions.matching import assign_names
from indexer.captions.names import coco_number, split_name
from indexer.captions.reading import CaptionSet
from indexer.pictures import open_picture
from indexer.pictures.likeness import ENOUGH, thumbnail
from indexer.sources.files import split_fingerprint
from indexer.sources.originals import find_original
from service.labels.coco import Entry, LabelFile
from store import Collection, StoredPhoto
from store.errors import WordpatchError
from store.events import frame_at
from store.inputs.text import clean_text

_ROBOFLOW = re.compile(r"(.+?)(?:_(jpe?g|png|bmp|webp|avif|heic|tiff?))?\.rf\.[0-9a-z]{20,32}")
_LABEL_STUDIO = re.compile(r"(?!(?:19|20)\d\d[01]\d[0-3]\d)[0-9a-f]{8}(?:-|__)(.+)")  # A date is no such prefix.
_SPLIT = re.compile(r"(?<![a-z])(train|val|test)(?:ing|id|idation)?(?![a-z])")
_SIDE, _SAME_LOOKS = 32, 0.97  # The correlation that resizing and compression keep, and that a crop or a flip loses.
_MOST_COMPARED = 20


@dataclass(frozen=True)
class Meant:
    """Without a photo, either the collection lacks it or the name is `ambiguous`.

    `may_stretch` is true where the labelled picture is known to be all of the photo, whatever its shape.
    """

    photo: StoredPhoto | None = None
    ambiguous: bool = False
    may_stretch: bool = False


def match_entries(collection: Collection, labels: LabelFile, sent: bool) -> dict[Entry, Meant]:
    return _Matcher(collection, labels, sent).all()


class _Matcher:
    def __init__(self, collection: Collection, labels: LabelFile, sent: bool) -> None:
        self._collection, self._labels, self._photos = (
            collection,
            labels,
            [photo for photo in collection.photos() if not photo.frame],
        )
        self._locations, self._files = Locations(collection, self._photos), PictureFinder(opens=not sent)
        self._folder, self._subset = labels.path.parent.resolve(), labels.path.stem.rpartition("_")[2]
        self._split = _split_in(labels.path.stem) or _split_in(self._folder.name, whole=True)

    def all(self) -> dict[Entry, Meant]:
        found = {entry: meant for entry in self._labels.entries if (meant := self._certain(entry))}
        found |= self._by_name([entry for entry in self._labels.entries if entry not in found])
        taken = {meant.photo.id for meant in found.values() if meant.photo}
        found |= self._by_original_name([entry for entry in self._labels.entries if entry not in found], taken)
        return {entry: found.get(entry, Meant()) for entry in self._labels.entries}

    def _certain(self, entry: Entry) -> Meant | None:
        """None leaves it to the name."""
        stored = self._collection.find(*entry.stored_as) if entry.stored_as else None
        if stored and stored.frame:
            return Meant(
                None if entry.time is None else frame_at(self._collection, (stored.root, stored.path), entry.time)
            )
        if (file := self._picture(entry)) is None:
            return Meant(stored) if stored else None
        if not stored and (there := self._locations.photos_at(file)):
            return Meant(there[0])
        named = [stored] if stored else self._namesakes(entry.name) or self._originals(entry)
        if str(file.stat().st_size) in self._sizes and (copies := self._locations.copies_of(file)):
            return Meant(([photo for photo in named if photo in copies] or copies)[0])
        return self._by_looks(file, named) if named else None

    def _picture(self, entry: Entry) -> Path | None:
        """In the folders where COCO, CVAT, Label Studio and Roboflow put a file's pictures."""
        near = [self._folder, *[self._folder.parent] * (self._folder.name.casefold() == "annotations")]
        steps = (f"images/{self._subset}", self._subset, "", "images")
        files = (self._files.find(folder / step, entry.name) for folder in near for step in steps)
        return next(filter(None, files), None)

    def _by_looks(self, file: Path, named: Sequence[StoredPhoto]) -> Meant | None:
        originals = [find_original(self._collection, photo) for photo in named[:_MOST_COMPARED]]
        if not all(originals):
            return None
        try:
            own = thumbnail(open_picture(file, enough=ENOUGH).image, _SIDE)
            fits = [np.vdot(own, thumbnail(each.picture(ENOUGH).image, _SIDE)) for each in filter(None, originals)]
        except WordpatchError:
            return None
        alike = [photo for photo, fit in zip(named, fits, strict=False) if fit >= _SAME_LOOKS]
        return Meant(alike[0], may_stretch=True) if len(alike) == 1 else Meant(ambiguous=bool(alike))

    def _by_name(self, entries: Sequence[Entry]) -> dict[Entry, Meant]:
        found: dict[Entry, Meant] = {}
        for spelled in (str, clean_text):
            left = [entry for entry in entries if entry not in found]
            if not left or (spelled is clean_text and all(spelled(entry.name) == entry.name for entry in left)):
                break
            names = CaptionSet(self._folder)
            names.update({spelled(entry.name): [] for entry in entries})
            assigned = assign_names(names, self._photos, self._locations, files=self._files)
            photo_of = {name: photo for photo, own in assigned.names_of.items() for name in own}
            for entry in left:
                if photo := photo_of.get(spelled(entry.name)):
                    found[entry] = Meant(None if self._is_of_another_split(entry.name, photo) else photo)
                elif spelled(entry.name) in assigned.ambiguous:
                    found[entry] = Meant(ambiguous=True)
        return found

    def _by_original_name(self, entries: Sequence[Entry], taken: set[int]) -> dict[Entry, Meant]:
        """Two uploads of one name may be two photos, or Roboflow's flipped and cropped versions of one."""
        meant = {entry: photos for entry in entries if (photos := self._originals(entry))}
        claims = defaultdict(set)
        for entry, photos in meant.items():
            claims[photos[0].id].add(entry.name)
        return {
            entry: Meant(photos[0], may_stretch=bool(_ROBOFLOW.fullmatch(split_name(entry.name).stem)))
            if len(photos) == 1 and len(claims[photos[0].id]) == 1 and photos[0].id not in taken
            else Meant(ambiguous=True)
            for entry, photos in meant.items()
        }

    def _is_of_another_split(self, name: str, photo: StoredPhoto) -> bool:
        """As 1.jpg of instances_val.json is not train/1.jpg."""
        parts = split_name(name).parts
        if len(parts) != 1 or is_unique_name(parts[0]) or coco_number(name) is not None:
            return False
        folder = f"{photo.root}/{photo.path}".split("/")[-2]
        return self._split is not None and _split_in(folder, whole=True) not in (None, self._split)

    def _namesakes(self, name: str) -> list[StoredPhoto]:
        stem, number = split_name(name).stem, coco_number(name)
        return self._by_words.get(_words(stem) if number is None else number, [])

    def _originals(self, entry: Entry) -> list[StoredPhoto]:
        """The photos that a labelling tool would have given this name."""
        for stem, suffix in self._former_names(entry):
            named = [each for each in self._namesakes(f"{stem}.jpg") if suffix in ("", split_name(each.path).suffix)]
            if named:
                return [each for each in named if split_name(each.path).stem == stem] or named
        return []

    def _former_names(self, entry: Entry) -> Iterator[tuple[str, str]]:
        """Each stem and suffix, the latest first. A photo may have passed through several tools."""
        name = split_name(entry.original_name or clean_text(entry.name))
        stem, suffix = name.stem, name.suffix
        if entry.original_name:
            yield stem, suffix
        while True:
            if match := _ROBOFLOW.fullmatch(stem):
                stem, suffix = match[1], (match[2] or "").replace("jpeg", "jpg")
                yield stem, suffix
                if inner := re.fullmatch(r"(.+?)(_(jpe?g|png))+", stem):  # Exported, and uploaded again.
                    yield inner[1], ""
            elif self._has_upload_prefixes and (match := _LABEL_STUDIO.fullmatch(stem)):
                yield (stem := match[1]), suffix
            else:
                return

    @cached_property
    def _has_upload_prefixes(self) -> bool:
        """Eight digits without a letter are more often a counter."""
        stems = (split_name(entry.name).stem for entry in self._labels.entries)
        return self._labels.from_label_studio or any(_LABEL_STUDIO.match(s) and not s[:8].isdigit() for s in stems)

    @cached_property
    def _by_words(self) -> dict[object, list[StoredPhoto]]:
        """Roboflow replaces a name's punctuation, and Label Studio drops it."""
        found: dict[object, list[StoredPhoto]] = defaultdict(list)
        for photo in self._photos:
            stem = split_name(photo.path).stem
            for key in {_words(stem), _words(re.sub(r"[^\w .-]", "", stem)), coco_number(photo.path)} - {None, ()}:
                found[key].append(photo)
        return found

    @cached_property
    def _sizes(self) -> set[str]:
        """Of the indexed files. No file of another size need be read to see whether it is a copy."""
        return {split_fingerprint(photo.fingerprint)[0].partition(":")[0] for photo in self._photos}


def _words(stem: str) -> tuple[str, ...]:
    return tuple(re.findall(r"[^\W_]+", stem))


def _split_in(name: str, whole: bool = False) -> str | None:
    name = re.sub(r"\d+", "", name.casefold())
    match = _SPLIT.fullmatch(name) if whole else _SPLIT.search(name)
    return match[1] if match else None
