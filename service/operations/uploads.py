"""Photos that arrive over the API: to be stored, or to search with."""

import io
import secrets
import threading
from collections.abc import Sequence
from pathlib import PurePosixPath

import numpy as np

from indexer.detectors import Detector, DetectorOptions, load_detector
from indexer.pictures import SUFFIXES, Picture, open_picture
from service.engine import Engine
from service.operations.publishing import MAX_UNINDEXED_PATCHES, refresh_index
from store import Collection, Photo, Regions, StoredPhoto
from store.boxes import overlaps
from store.errors import InvalidInputError, NotFoundError
from store.files import write_atomically
from store.records import Box
from store.writer import UPLOADS

_SAME_OBJECT = 0.5
_MARGIN = 0.25


class Uploads:
    """The detector is loaded by the first upload, not at start-up, and takes one photo at a time."""

    def __init__(self, engine: Engine, max_pixels: int, wait: float) -> None:
        self._engine, self._max_pixels, self._wait = engine, max_pixels, wait
        self._detecting = threading.Lock()
        self._loaded: tuple[DetectorOptions, Detector] | None = None

    def put(self, name: str, content: bytes, captions: Sequence[str]) -> tuple[StoredPhoto, bool]:
        """Add or replace `uploads/name`, and say whether it replaced one. Captions, if any, replace the old."""
        _require_plain_path(name)
        picture = open_picture(io.BytesIO(content), self._max_pixels)
        regions = self._detect(picture, create=True)
        collection = self._engine.collection
        # Our own file name: the user's is only ever a key.
        suffix = PurePosixPath(name).suffix.lower()
        file = secrets.token_hex(12) + (suffix if suffix in SUFFIXES else "")
        photo, folder = Photo(UPLOADS, name, picture.width, picture.height, file), collection.directory / UPLOADS
        with collection.writer("upload", self._wait) as writer:
            old = collection.find(UPLOADS, name)
            folder.mkdir(exist_ok=True)
            write_atomically(folder / file, content)
            try:
                writer.put([(photo, regions)])
            except Exception:
                (folder / file).unlink()
                raise
            if old and old.file:
                (folder / old.file).unlink(missing_ok=True)
            if texts := [" ".join(caption.split()) for caption in captions if caption.strip()]:
                writer.add_captions([(photo, texts)], replace=True)
            refresh_index(writer, self._engine.device, slack=MAX_UNINDEXED_PATCHES)
            stored = collection.find(UPLOADS, name)
        assert stored
        return stored, old is not None

    def remove(self, root: str, image: str) -> None:
        with self._engine.collection.writer("remove", self._wait) as writer:
            if not writer.remove([(root, image)]):
                raise NotFoundError(f"There is no photo {image} under the root '{root}'.")

    def feature_of(self, content: bytes, box: Box | None) -> np.ndarray:
        """The region that is that box, or without one the most confident region."""
        picture = open_picture(io.BytesIO(content), self._max_pixels)
        if box and not (0 <= box[0] < box[2] <= picture.width + 1 and 0 <= box[1] < box[3] <= picture.height + 1):
            raise InvalidInputError(f"The box must be x1,y1,x2,y2 inside the {picture.width} x {picture.height} photo.")
        regions = self._detect(picture)
        if box and overlaps(box, regions.boxes).max(initial=0) < _SAME_OBJECT:
            picture, box = _close_up(picture, box)  # Small things are missed in the whole photo.
            regions = self._detect(picture)
        if not len(regions):
            raise InvalidInputError("The detector finds nothing there.")
        fit = overlaps(box, regions.boxes)[0] if box else regions.confidences
        feature: np.ndarray = regions.features[fit.argmax()]
        return feature

    def _detect(self, picture: Picture, create: bool = False) -> Regions:
        directory = self._engine.directory
        with self._detecting:
            options = DetectorOptions() if create and not Collection.exists(directory) else self._remembered()
            if self._loaded is None or self._loaded[0] != options:
                self._loaded = (options, load_detector(options, self._engine.device))
            detector = self._loaded[1]
            Collection.create(directory, detector.space, options.to_json()).close()
            return detector.detect([detector.prepare(picture)])[0]

    def _remembered(self) -> DetectorOptions:
        remembered = self._engine.collection.manifest.options
        if "detector" not in remembered:
            raise InvalidInputError("This collection holds imported features, and has no detector to read a photo.")
        return DetectorOptions.choose(remembered)


def _require_plain_path(name: str) -> None:
    if any(step in ("", ".", "..") for step in name.split("/")) or any(char < " " or char == "\\" for char in name):
        raise InvalidInputError("A photo's name is a relative path such as trips/0042.jpg, without '..' or '\\'.")


def _close_up(picture: Picture, box: Box) -> tuple[Picture, Box]:
    x1, y1, x2, y2 = box
    margin = max(_MARGIN * max(x2 - x1, y2 - y1), 2)
    left, top = int(max(x1 - margin, 0)), int(max(y1 - margin, 0))
    image = picture.image.crop((left, top, int(min(x2 + margin, picture.width)), int(min(y2 + margin, picture.height))))
    return Picture(image, *image.size), (x1 - left, y1 - top, x2 - left, y2 - top)
