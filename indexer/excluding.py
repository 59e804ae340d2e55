"""Excluding stored photos, with what is needed to know them again."""

from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial

from indexer.sources.files import content_digest
from indexer.sources.originals import original_of
from store import Collection, StoredPhoto, Writer
from store.errors import WordpatchError
from store.machine.devices import usable_cpus
from store.reader import UPLOADS
from store.records import Name


def exclude_photos(writer: Writer, names: Iterable[Name], folders: Iterable[Name] = ()) -> int:
    """An upload needs no exclusion, since its file is deleted."""
    listed = list(names)
    photos = [photo for name in listed if name[0] != UPLOADS and (photo := writer.collection.find(*name))]
    with ThreadPoolExecutor(usable_cpus()) as pool:
        digests = list(pool.map(partial(_pixels, writer.collection), photos))
    excluded = writer.exclude(
        [(photo.root, photo.path) for photo in photos],
        [folder for folder in folders if folder[0] != UPLOADS],
        {photo.id: digest for photo, digest in zip(photos, digests, strict=True)},
    )
    return excluded + writer.remove(name for name in listed if name[0] == UPLOADS)


def _pixels(collection: Collection, photo: StoredPhoto) -> str | None:
    """None while its file is away. The next run of `index` that finds the file makes up for it."""
    with suppress(WordpatchError, OSError):
        original = original_of(collection, photo)
        with original.open() as stream:
            return content_digest(stream, original.file)
    return None
