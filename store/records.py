"""The values that a collection holds."""

import re
import unicodedata
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import PurePosixPath
from typing import Any

import numpy as np
from numpy.typing import NDArray

from store.errors import InvalidInputError, SpaceMismatchError

Floats = NDArray[np.float32]
Ids = NDArray[np.int64]
Box = tuple[float, float, float, float]
Name = tuple[str, str]
"""A photo's root and path."""

IMAGE_TEXT = "image_text"
"""The name of the embeddings that a SigLIP or CLIP model makes, and that the shipped probe reads."""

WHOLE_ROOT = "./"
"""The path of an exclusion of a root's own folder."""

_COCO_STEM = re.compile(r"(?:COCO_(?:train|val|test)\d{4}_)?(0\d{11})", re.IGNORECASE)


@dataclass(frozen=True)
class FeatureSpace:
    """What made a set of features. Equal width does not make two spaces the same."""

    detector: str
    weights: str
    preprocessing: str
    width: int

    def __str__(self) -> str:
        details = ", ".join(part for part in (self.weights, self.preprocessing) if part)
        return f"{self.detector} ({details + ', ' if details else ''}{self.width}-d)"

    def require(self, other: "FeatureSpace", what: str, cure: str) -> None:
        if other != self:
            raise SpaceMismatchError(
                f"{what} belongs to the feature space {other}, but the collection holds {self}. {cure}"
            )


@dataclass(frozen=True)
class EmbeddingSpace:
    """What made a set of embeddings. `revision` is a hub commit, or the digest of a folder's weights."""

    model: str
    revision: str
    preprocessing: str
    width: int

    def __str__(self) -> str:
        return f"{self.model} ({self.preprocessing}, {self.width}-d)"


@dataclass(frozen=True, eq=False)
class Embedding:
    """One model's unit vectors of a photo: `photo` is (width,), and `regions` is (regions, width)."""

    photo: NDArray[np.floating]
    regions: NDArray[np.floating]

    def validate(self, count: int, width: int) -> None:
        shapes = (self.photo.shape, self.regions.shape)
        if shapes != ((width,), (count, width)):
            raise InvalidInputError(f"expected embeddings of the shapes {(width,), (count, width)}, not {shapes}")
        if not (_fits_float16(self.photo) and _fits_float16(self.regions)):
            raise InvalidInputError("an embedding is NaN, infinite or too large for float16")


@dataclass(frozen=True, eq=False)
class Regions:
    """One photo's regions. Boxes are x1, y1, x2, y2 in pixels; an empty label means none is known.

    `embeddings` holds, by name, whichever of the collection's embeddings the photo has.
    """

    boxes: Floats
    confidences: Floats
    labels: tuple[str, ...]
    features: NDArray[np.floating]
    attributes: tuple[str, ...] = ()
    embeddings: Mapping[str, Embedding] = field(default_factory=dict)
    preview: bytes = field(default=b"", repr=False)  # For `Writer.put` to keep under previews/; never read back.

    def __len__(self) -> int:
        return len(self.labels)

    def validate(self, width: int) -> None:
        count = len(self)
        shapes = (self.boxes.shape, self.confidences.shape, self.features.shape)
        if shapes != ((count, 4), (count,), (count, width)) or len(self.attributes) not in (0, count):
            raise InvalidInputError(
                f"expected {count} regions of width {width}, but boxes, confidences and features "
                f"have the shapes {shapes}"
            )
        if not (np.isfinite(self.boxes).all() and np.isfinite(self.confidences).all()):
            raise InvalidInputError("a box or a confidence is NaN or infinite")
        if not _fits_float16(self.features):
            raise InvalidInputError("a feature is NaN, infinite or too large for float16")


@dataclass(frozen=True)
class Frame:
    """A photo's place in a video. `number` counts the stored frames from 0, and times are in seconds.

    It stands for the video until `end`, which is the next one's time unless it is the `last`. With `cut`, the picture
    changed abruptly before it. `digest` is of its own pixels, so it stays when the file grows or its tags are edited.
    Regions with the same entry in `tracks` are one object. `scene` is the number of the first frame that looks like it.
    """

    number: int
    time: float
    end: float
    last: bool = False
    cut: bool = False
    digest: str = field(default="", repr=False)
    scene: int = 0
    tracks: tuple[int, ...] = field(default=(), repr=False)

    @classmethod
    def parse(cls, fields: Mapping[str, Any] | None) -> "Frame | None":
        return cls(**{**fields, "tracks": tuple(fields["tracks"])}) if fields else None


@dataclass(frozen=True)
class Photo:
    """A named root plus a relative path, or an imported key. A video's frames are photos that share its name.

    `file` is the picture's path under the root, or None where there is no picture. `fingerprint`
    tells an indexer whether the source has changed. A size of 0 means unknown. `taken` is the camera's
    local time, as 2024-07-01T18:30:00. `dating` tells an indexer whether the photo's sidecars have changed.
    """

    root: str
    path: str
    width: int
    height: int
    file: str | None = None
    fingerprint: str = ""
    taken: str | None = None
    dating: str = field(default="", repr=False)
    frame: Frame | None = None

    @property
    def time(self) -> float | None:
        """Seconds into its video."""
        return self.frame.time if self.frame else None

    @property
    def number(self) -> int:
        """Among the photos of its file. The one with 0 stands for the file."""
        return self.frame.number if self.frame else 0

    def validate(self) -> None:
        """Dates are compared as text, so they must all have one form."""
        with suppress(ValueError):
            if self.taken is None or self.taken == datetime.fromisoformat(self.taken).isoformat()[:19]:
                return
        raise InvalidInputError(f"`taken` must look like 2024-07-01T18:30:00, not {self.taken!r}")

    @property
    def identity(self) -> str:
        """The key that decides the split. A COCO photo keeps it under any name, size or root."""
        number = coco_id(self.path)
        return f"{self.root}/{self.path}" if number is None else f"coco:{number}"


@dataclass(frozen=True, kw_only=True)
class StoredPhoto(Photo):
    """A photo in a collection. Its patches have the ids from `id` to `id + len(labels) - 1`.

    `origin` is the identity that a moved photo had under its first name.
    """

    id: int
    labels: tuple[str, ...] = field(repr=False)
    attributes: tuple[str, ...] = field(default=(), repr=False)
    checksum: int = field(default=0, repr=False)
    origin: str | None = field(default=None, repr=False)

    @property
    def identity(self) -> str:
        return self.origin or super().identity

    @property
    def patch_ids(self) -> range:
        return range(self.id, self.id + len(self.labels))


@dataclass(frozen=True)
class Patch:
    id: int
    photo: StoredPhoto
    box: Box
    label: str
    confidence: float
    attribute: str = ""


@dataclass(frozen=True)
class Exclusion:
    """A removed photo that indexing passes over, or a folder, whose `path` ends in a slash.

    `contents` are digests of the photo's pixels and of its later versions. `seen` has the root, path and stamp of
    each place where it was last found. A `readmitted` photo is on record only until it is back, with its `captions`.
    """

    root: str
    path: str
    fingerprint: str = ""
    captions: tuple[str, ...] = ()
    contents: tuple[str, ...] = ()
    seen: tuple[tuple[str, str, str], ...] = ()
    readmitted: bool = False
    id: int = 0  # The photo's, if it was ever stored.

    @property
    def name(self) -> Name:
        return self.root, self.path

    @property
    def names(self) -> list[Name]:
        return [self.name, *((root, path) for root, path, _ in self.seen)]

    @property
    def is_folder(self) -> bool:
        return self.path.endswith("/")


def normal_form(name: str) -> str:
    """Names are compared in this form, because systems differ in how they store accents."""
    return unicodedata.normalize("NFC", name)


def _fits_float16(values: NDArray[np.floating]) -> bool:
    limit = float(np.finfo(np.float16).max)
    return not values.size or bool(values.max() <= limit and values.min() >= -limit)  # NaN fails both.


def coco_id(path: str) -> int | None:
    """The id in a 2014 name, a 2017 name or a bare imported integer. `7.jpg` is no COCO name."""
    if path.isascii() and path.isdigit() and len(path) <= 12:
        return int(path)
    match = _COCO_STEM.fullmatch(PurePosixPath(path).stem)
    return int(match[1]) if match else None
