"""The embedder's vectors of parts of stored photos, from their pixels."""

import threading
from collections.abc import Sequence
from functools import cached_property

import numpy as np
from cachetools import LRUCache

from indexer.embedders import Embedder, load_embedder
from indexer.pictures import Picture
from probe.retrieval.scope import Scope
from service.pictures import crops
from store import Collection
from store.errors import NotFoundError
from store.progress import Progress
from store.records import IMAGE_TEXT, Box, Floats

_KEPT = 4096  # So that another page, filter or mark costs no pass.
_NO_BOXES = np.zeros((0, 4), np.float32)


class CloseUps:
    """The vision model is loaded by the first close look, and takes one at a time."""

    def __init__(self, collection: Collection, device: str, progress: Progress) -> None:
        self._collection, self._device, self._progress = collection, device, progress
        self._vectors: LRUCache[tuple[int, Box], Floats] = LRUCache(_KEPT)
        self._lock = threading.Lock()

    def __call__(self, scope: Scope, areas: Sequence[tuple[int, Floats]]) -> list[Floats | None]:
        keys = [(photo, tuple(box.tolist())) for photo, box in areas]
        found: dict[tuple[int, Box], Floats | None] = {}
        with self._lock:
            found |= {key: self._vectors[key] for key in keys if key in self._vectors}
            new = [key for key in dict.fromkeys(keys) if key not in found]
            size = self._embedder.batch_size if new else 1
        for start in range(0, len(new), size):
            self._progress("Looking closer", start, len(new))
            scope.pause()
            found |= self._embedded(new[start : start + size])
        if new:
            self._progress("Looking closer", len(new), len(new))
        return [found.get(key) for key in keys]

    def _embedded(self, keys: Sequence[tuple[int, Box]]) -> dict[tuple[int, Box], Floats]:
        pictures = {key: picture for key in keys if (picture := self._picture(*key))}
        with self._lock:
            batch = [self._embedder.prepare(picture) for picture in pictures.values()]
            embeddings = self._embedder.embed(batch, [_NO_BOXES] * len(batch)) if batch else []
            vectors = {key: each.photo.astype(np.float32) for key, each in zip(pictures, embeddings, strict=True)}
            self._vectors.update(vectors)
        return vectors

    def _picture(self, photo_id: int, box: Box) -> Picture | None:
        try:
            if photo := self._collection.photo(photo_id):
                image = crops.area(self._collection, photo, box, 2 * self._embedder.longest_input_side)
                return Picture(image, *image.size)
        except NotFoundError:  # Its file is away or has changed, so the hit keeps its score.
            pass
        return None

    @cached_property
    def _embedder(self) -> Embedder:
        manifest = self._collection.manifest
        space, precision = manifest.embeddings[IMAGE_TEXT], manifest.options.get("precision", "auto")
        return load_embedder(manifest.options.get("embedder") or space.model, space.revision, precision, self._device)
