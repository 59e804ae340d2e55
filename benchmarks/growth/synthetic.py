"""Photos, videos and labels of any number, and stand-ins for the models, whose time would hide the rest."""

import json
import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from unittest.mock import patch

import av
import numpy as np
from PIL import Image

from indexer.detectors.base import Prepared
from indexer.embedders import DEFAULT_EMBEDDER
from indexer.pictures import Picture
from probe.card import load_card
from probe.published import SHIPPED
from store import Collection, Regions
from store.records import Embedding, Floats
from store.vectors import unit

LABELS = ("person", "dog", "cat", "horse", "car", "chair", "bottle", "bird")
_SIDE, _FRAMES_PER_SECOND = 64, 10
_CARD = load_card(next(folder for folder in SHIPPED.iterdir() if folder.name.endswith(Path(DEFAULT_EMBEDDER).name)))


class RandomDetector:
    space, batch_size, longest_input_side = _CARD.space, 16, _SIDE

    def __init__(self, regions: int) -> None:
        self._regions, self._rng = regions, np.random.default_rng(0)

    def prepare(self, picture: Picture) -> Prepared:
        return Prepared(None, picture.width, picture.height)

    def detect(self, batch: Sequence[Prepared]) -> list[Regions]:
        return [self._found() for _ in batch]

    def _found(self) -> Regions:
        rng, count = self._rng, self._regions
        corners = rng.uniform(0, _SIDE / 2, (count, 2))
        boxes = np.hstack([corners, corners + rng.uniform(8, _SIDE / 2, (count, 2))]).astype(np.float32)
        labels, features = tuple(rng.choice(LABELS, count).tolist()), rng.random((count, self.space.width), "f4") - 0.5
        return Regions(boxes, np.sort(rng.random(count, "f4"))[::-1], labels, features)


class RandomEmbedder:
    space, batch_size, longest_input_side = _CARD.embeddings, 16, _SIDE

    def __init__(self) -> None:
        self._rng = np.random.default_rng(1)

    def prepare(self, picture: Picture) -> None:
        pass

    def embed(self, batch: Sequence[None], boxes: Sequence[Floats]) -> list[Embedding]:
        vectors = (unit(self._rng.random((len(own) + 1, self.space.width), "f4") - 0.5) for own in boxes)
        return [Embedding(each[0], each[1:]) for each in vectors]


@contextmanager
def random_models(regions: int) -> Iterator[None]:
    with (
        patch("indexer.extractor.models.load_detector", return_value=RandomDetector(regions)),
        patch("indexer.extractor.models.load_embedder", return_value=RandomEmbedder()),
    ):
        yield


def _noise(rng: np.random.Generator) -> np.ndarray:
    return rng.integers(0, 256, (8, 8, 3), np.uint8).repeat(_SIDE // 8, axis=0).repeat(_SIDE // 8, axis=1)


def write_photos(folder: Path, count: int) -> Path:
    rng = np.random.default_rng(0)
    for number in range(count):
        (folder / str(number // 100)).mkdir(parents=True, exist_ok=True)
        Image.fromarray(_noise(rng)).save(folder / str(number // 100) / f"{number}.jpg")
    return folder


def write_video(folder: Path, seconds: int) -> Path:
    """The scene changes every second."""
    folder.mkdir()
    rng = np.random.default_rng(0)
    with av.open(folder / "video.mp4", "w") as container:
        stream = container.add_stream("mpeg4", rate=_FRAMES_PER_SECOND, width=_SIDE, height=_SIDE)
        for scene in (_noise(rng) for _ in range(seconds)):
            for _ in range(_FRAMES_PER_SECOND):
                container.mux(stream.encode(av.VideoFrame.from_ndarray(scene)))
        container.mux(stream.encode())
    return folder


def write_labels(collection: Collection, file: Path, photos: int, classes: int) -> Path:
    """A COCO file with two regions of each of the first photos, whose classes take turns."""
    images, boxes = [], []
    for _, photo in zip(range(photos), collection.photos(), strict=False):
        images.append({"id": photo.id, "file_name": photo.path, "width": photo.width, "height": photo.height})
        for x1, y1, x2, y2 in collection.regions(photo).boxes[:2].tolist():
            named = {"id": len(boxes), "image_id": photo.id, "category_id": len(boxes) % classes}
            boxes.append(named | {"bbox": [x1, y1, x2 - x1, y2 - y1]})
    names = [{"id": at, "name": f"{LABELS[at % len(LABELS)]} {at}"} for at in range(classes)]
    file.write_text(json.dumps({"images": images, "annotations": boxes, "categories": names}))
    return file


def evict(collection: Path) -> None:
    """Linux only. Elsewhere the figures are those of a warm cache."""
    os.sync()
    for path in filter(Path.is_file, collection.rglob("*")) if hasattr(os, "posix_fadvise") else ():
        with path.open("rb") as file:
            os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
