"""Changing one stored photo: its captions, or whether it is in the collection."""

from collections.abc import Sequence

from indexer.excluding import exclude_photos
from indexer.sources.originals import PhotoChangedError
from service.engine import Engine
from store import StoredPhoto
from store.errors import NotFoundError


class PhotoEditor:
    """Each change waits up to `wait` seconds for another writer."""

    def __init__(self, engine: Engine, wait: float) -> None:
        self._engine, self._wait = engine, wait

    def set_captions(
        self,
        root: str,
        image: str,
        captions: Sequence[str],
        previous: Sequence[str] | None = None,
        patch_id: int | None = None,
    ) -> StoredPhoto:
        """With the `previous` captions that the edit started from, what others have changed since is kept."""
        with self._engine.collection.writer("captions", self._wait) as writer:
            photo, texts = self._stored(root, image, patch_id), tidy_captions(captions)
            if previous is not None:
                texts = _merged(tidy_captions(previous), texts, tidy_captions(writer.collection.captions(photo)))
            writer.add_captions([(photo, texts)], replace=True)
        return photo

    def remove(self, root: str, image: str, exclude: bool = False, patch_id: int | None = None) -> None:
        with self._engine.collection.writer("remove", self._wait) as writer:
            photo = self._stored(root, image, patch_id)
            if exclude:
                exclude_photos(writer, [(photo.root, photo.path)])
            else:
                writer.remove([(photo.root, photo.path)])

    def readmit(self, root: str, image: str) -> None:
        with self._engine.collection.writer("readmit", self._wait) as writer:
            before = writer.collection.excluded()
            writer.readmit([(root, image)])
            if writer.collection.excluded() == before:
                raise NotFoundError(f"No photo {image} under the root '{root}' is excluded.")

    def _stored(self, root: str, image: str, patch_id: int | None) -> StoredPhoto:
        """`patch_id` tells the photo that the client saw from another that has taken its name."""
        photo = self._engine.collection.find(root, image)
        if photo is None:
            raise NotFoundError(f"There is no photo {image} under the root '{root}'.")
        seen = None if patch_id is None else self._engine.collection.patches([patch_id])[0]
        if patch_id is not None and not (seen and (seen.photo.root, seen.photo.path) == (photo.root, photo.path)):
            raise PhotoChangedError(f"{image} has been replaced since you opened it, so nothing was changed.")
        return photo


def _merged(previous: list[str], edited: list[str], current: list[str]) -> list[str]:
    """Both sides' additions and deletions. A caption that both rewrote is kept in both wordings."""
    before = set(previous)
    deleted = before - set(current)
    return [text for text in edited if text not in deleted] + [text for text in current if text not in before]


def tidy_captions(captions: Sequence[str]) -> list[str]:
    return [" ".join(caption.split()) for caption in captions if caption.strip()]
