"""A library on disk and its collection, indexed by a stand-in for the models, which keeps these tests free of torch."""

import zlib
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

import pytest

from indexer.detectors.base import Prepared
from indexer.extractor import Extractor
from service.operations.indexing import Watcher, index, models
from store import Collection
from tests.tiny import SPACE, draw_photo, random_regions


@dataclass
class CountingDetector:
    """Gives random regions that depend on the pixels."""

    loads: int = 0
    detected: int = 0
    before_detecting: list = field(default_factory=list)
    space, batch_size, longest_input_side, embedding_spaces = SPACE, 1, 64, {}

    def prepare(self, picture):
        return Prepared(zlib.crc32(picture.image.tobytes()), picture.width, picture.height)

    def detect(self, batch):
        for action in self.before_detecting:
            action()
        self.detected += len(batch)
        return [random_regions(prepared.pixels) for prepared in batch]


@dataclass
class Library:
    """Paths are relative to `home`. The photos are in `photos`, and the collection in `c`."""

    home: Path
    model: CountingDetector
    drawn: int = 0

    def __truediv__(self, path):
        return self.home / path

    def draw(self, *paths):
        for path in paths:
            self.drawn += 1
            draw_photo(self / path, self.drawn)

    def move(self, old, new):
        (self / new).parent.mkdir(parents=True, exist_ok=True)
        (self / old).rename(self / new)

    def index(self, target="photos", **options):
        self.model.loads = self.model.detected = 0
        return index(self / "c", self / target, **options).photos

    def start(self, *paths, target="photos"):
        """Draw and index photos, and caption each with its first name."""
        self.draw(*paths)
        self.index(target)
        with self.writer() as writer:
            photos = [photo for photo in writer.collection.photos() if not writer.collection.captions(photo)]
            writer.add_captions((photo, [f"first seen as {photo.path}"]) for photo in photos)
        return self.stored()

    def stored(self):
        """The id and captions of each root/path."""
        with Collection(self / "c") as collection:
            return {f"{p.root}/{p.path}": (p.id, collection.captions(p)) for p in collection.photos()}

    @contextmanager
    def writer(self):
        with Collection(self / "c") as collection, collection.writer("test") as writer:
            yield writer

    def watcher(self, **options):
        return Watcher(self / "c", self / "photos", **options)


@pytest.fixture
def library(tmp_path, monkeypatch):
    model = CountingDetector()

    def load(options, device):
        model.loads += 1
        return Extractor(model, {})

    monkeypatch.setattr(models, "load_extractor", load)
    return Library(tmp_path.resolve(), model)
