"""Changing one stored photo: its captions, or whether it is in the collection."""

from collections.abc import Sequence

from service.engine import Engine
from store import StoredPhoto
from store.errors import NotFoundError
from store.reader import UPLOADS


class PhotoEditor:
    """Each change waits up to `wait` seconds for another writer."""

    def __init__(self, engine: Engine, wait: float) -> None:
        self._engine, self._wait = engine, wait

    def set_captions(self, root: str, image: str, captions: Sequence[str]) -> StoredPhoto:
        with self._engine.collection.writer("captions", self._wait) as writer:
            photo = self._stored(root, image)
            writer.add_captions([(photo, tidy_captions(captions))], replace=True)
        return photo

    def remove(self, root: str, image: str, exclude: bool = False) -> None:
        """An upload needs no exclusion, since its file is deleted."""
        with self._engine.collection.writer("remove", self._wait) as writer:
            photo = self._stored(root, image)
            remove = writer.exclude if exclude and root != UPLOADS else writer.remove
            remove([(photo.root, photo.path)])

    def readmit(self, root: str, image: str) -> None:
        with self._engine.collection.writer("readmit", self._wait) as writer:
            if not writer.readmit([(root, image)]):
                raise NotFoundError(f"No photo {image} under the root '{root}' is excluded.")

    def _stored(self, root: str, image: str) -> StoredPhoto:
        if photo := self._engine.collection.find(root, image):
            return photo
        raise NotFoundError(f"There is no photo {image} under the root '{root}'.")


def tidy_captions(captions: Sequence[str]) -> list[str]:
    return [" ".join(caption.split()) for caption in captions if caption.strip()]
