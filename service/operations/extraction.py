"""Reading the photos that arrive over the API."""

import threading

from indexer.extractor import Extractor, ExtractorOptions, load_extractor
from indexer.pictures import Picture, open_picture
from indexer.pictures.previews import SOURCE_PIXELS
from service.engine import Engine
from store import Collection, Regions
from store.errors import InvalidInputError


class LazyExtractor:
    """The collection's extractor. It is loaded by the first photo, not at start-up, and takes one photo at a time."""

    def __init__(self, engine: Engine, max_pixels: int) -> None:
        self._engine, self._max_pixels = engine, max_pixels
        self._lock = threading.RLock()
        self._loaded: tuple[ExtractorOptions, Extractor] | None = None

    def decode(self, content: bytes, name: str | None = None, enough: int | None = None) -> Picture:
        """Camera RAW is known only by the ending of its `name`."""
        try:
            return open_picture(content, self._max_pixels, enough, kept_pixels=SOURCE_PIXELS, name=name or "")
        except InvalidInputError as error:
            raise type(error)(f"This file cannot be used: {str(error).rstrip('.')}.") from None

    def extract(self, picture: Picture, preview: bool = False) -> Regions:
        with self._lock:
            return self.load()[1].extract(picture, preview)

    def load(self) -> tuple[ExtractorOptions, Extractor]:
        """The models that the collection names now, or the default ones if it does not exist yet."""
        directory = self._engine.directory
        if Collection.exists(directory) and "detector" not in self._engine.collection.manifest.options:
            raise InvalidInputError("This collection holds imported features, and has no detector to read a photo.")
        with self._lock:
            options = ExtractorOptions.for_collection(directory)
            if self._loaded is None or self._loaded[0] != options:
                self._loaded = None  # Frees the old models first.
                self._loaded = (options, load_extractor(options, self._engine.device))
            return self._loaded
