"""Detecting again the stored photos that would gain from more detail. They get new patch ids, and keep their captions.

A photo that is redone gets an id past the collection's `DETAIL_SINCE`, so a run that is stopped goes on from there.
"""

import time
from collections.abc import Sequence
from functools import partial

from indexer.extractor import Extractor, ExtractorOptions, load_extractor
from indexer.extractor.options import DETAIL_SINCE
from indexer.extractor.threads import map_in_lanes
from indexer.extractor.views import Pass, closer_views, whole_view
from indexer.folder import SECONDS_PER_COMMIT
from indexer.sources.files import Skipped, split_fingerprint
from indexer.sources.originals import original_of
from store import Collection, Regions, StoredPhoto, Writer
from store.errors import UnavailableError, WordpatchError
from store.progress import Progress, silent
from store.reader import UPLOADS


def gaining_photos(collection: Collection, detail: str) -> list[StoredPhoto]:
    """Those that were detected with another detail, and that this one would give more than one pass."""
    stored = collection.manifest.options
    since = stored.get(DETAIL_SINCE, 0) if stored.get("detail") == detail else collection.revision().next_id
    return [photo for photo in collection.photos() if photo.id < since and _would_gain(collection, photo, detail)]


def redo_photos(
    writer: Writer, detail: str, device: str = "auto", progress: Progress = silent
) -> tuple[int, list[Skipped]]:
    """How many were redone, and those that could not be. The collection remembers the detail."""
    collection = writer.collection
    options = ExtractorOptions.for_collection(collection.directory, detail=detail)
    if not (photos := gaining_photos(collection, detail)):
        options.remember(writer)
        return 0, []
    extractor = load_extractor(options, device)
    collection.space.require(extractor.space, "The detector", "Restore its weights.")
    extractor.declare(writer)
    options.remember(writer)
    return _store(writer, extractor, photos, progress)


def _would_gain(collection: Collection, photo: StoredPhoto, detail: str) -> bool:
    """Imported features are the user's own, and are never replaced. A video is redone as a whole, by `index`."""
    if photo.frame or (photo.root != UPLOADS and not any(split_fingerprint(photo.fingerprint))):
        return False
    if (rows := collection.boxes(photo.id)) is None:
        return False
    first = Pass(whole_view(photo.width, photo.height), Regions(rows[:, :4], rows[:, 4], photo.labels, rows[:, :0]))
    return bool(closer_views(photo.width, photo.height, [[first]], detail))


def _store(
    writer: Writer, extractor: Extractor, photos: Sequence[StoredPhoto], progress: Progress
) -> tuple[int, list[Skipped]]:
    waiting: list[tuple[StoredPhoto, Regions]] = []
    skipped, last_commit = [], time.monotonic()
    progress("Detecting", 0, len(photos))
    run = map_in_lanes if extractor.in_lanes else map
    for done, outcome in enumerate(run(partial(_detected, writer.collection, extractor), photos), start=1):
        if isinstance(outcome, Skipped):
            skipped.append(outcome)
        else:
            waiting.append(outcome)
        if done == len(photos) or time.monotonic() - last_commit > SECONDS_PER_COMMIT:
            writer.put(waiting)
            waiting, last_commit = [], time.monotonic()
        progress("Detecting", done, len(photos))
    return len(photos) - len(skipped), skipped


def _detected(
    collection: Collection, extractor: Extractor, photo: StoredPhoto
) -> tuple[StoredPhoto, Regions] | Skipped:
    try:
        picture = original_of(collection, photo).picture()
    except UnavailableError:
        raise
    except (WordpatchError, OSError) as error:
        return Skipped(photo.path, str(error.__cause__ or error))
    return photo, extractor.extract(picture)
