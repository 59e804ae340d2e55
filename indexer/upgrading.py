"""Giving stored photos what they lack: embeddings, the date taken and a preview. Their patch ids stay.

What a photo lacks is read from the collection itself, so a run that is stopped goes on from there next time.
"""

import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from functools import cache, partial

from indexer.embedders import Embedder
from indexer.extractor.models import as_shares
from indexer.extractor.options import load_own_embedder
from indexer.extractor.threads import batches, map_ahead, map_in_lanes, runs_in_lanes
from indexer.folder import SECONDS_PER_COMMIT
from indexer.library.dating import Dating, dating_by_folder
from indexer.pictures import Picture, read_taken
from indexer.pictures.previews import make_preview
from indexer.sources.files import Skipped, is_slow
from indexer.sources.originals import has_preview, original_of
from store import Collection, StoredPhoto, Writer, previews
from store.errors import UnavailableError, WordpatchError
from store.machine.devices import usable_cpus
from store.progress import Progress, silent
from store.records import IMAGE_TEXT, Embedding, Floats

_ENOUGH_PIXELS = 768  # On the short side: what the default detector leaves for the embedder when indexing.
_PHOTOS_PER_BATCH = 16


@dataclass
class UpgradeReport:
    """How many photos gained each thing, and how many were imported without a picture."""

    embedded: int = 0
    dated: int = 0
    previewed: int = 0
    redone: int = 0
    without_picture: int = 0
    skipped: list[Skipped] = field(default_factory=list)


@dataclass(frozen=True)
class _Reading:
    """What a photo's file gave. `picture` and `boxes` (as shares) are there only if it is to be embedded."""

    photo: StoredPhoto
    taken: str | None
    previewed: bool = False
    picture: Picture | None = None
    boxes: Floats | None = None
    unsaved: Skipped | None = None


def upgrade_photos(
    writer: Writer,
    model: str | None,
    *,
    device: str = "auto",
    progress: Progress = silent,
    loaded: Embedder | None = None,
) -> UpgradeReport:
    """`model` is the embedder's hub name or folder, or None for dates and previews alone.

    It is loaded only once a photo needs it, unless the caller has `loaded` it. The collection remembers it.
    """
    collection, report = writer.collection, UpgradeReport()
    embedder = cache(partial(_declared_embedder, writer, model, device, loaded))
    if model and (loaded or collection.manifest.options.get("embedder") not in (None, model)):
        embedder()  # Another name than the remembered one is either the same weights in a new place, or refused.
    if undeleted := previews.sweep(collection):
        report.skipped.append(Skipped(previews.PREVIEWS, undeleted))
    embedded: list[tuple[StoredPhoto, Embedding]] = []
    dated: list[StoredPhoto] = []
    last_commit = time.monotonic()
    try:
        readings = _readings(collection, model is not None, report, progress)
        for batch in batches(readings, _PHOTOS_PER_BATCH, _pixels):
            dated += [replace(each.photo, taken=each.taken) for each in batch if each.taken and not each.photo.taken]
            embedded += _embed(embedder, batch)
            if time.monotonic() - last_commit > SECONDS_PER_COMMIT:
                _commit(writer, embedded, dated, report)
                last_commit = time.monotonic()
    finally:
        _commit(writer, embedded, dated, report)
    return report


def _declared_embedder(writer: Writer, model: str | None, device: str, loaded: Embedder | None) -> Embedder:
    assert model, "without a model, no photo is to be embedded"
    manifest = writer.collection.manifest
    embedder = loaded or load_own_embedder(manifest, model, device)
    writer.declare_embedding(IMAGE_TEXT, embedder.space)
    writer.update_manifest(options=manifest.options | {"embedder": model})
    return embedder


def _readings(collection: Collection, embed: bool, report: UpgradeReport, progress: Progress) -> Iterator[_Reading]:
    lacking = {photo.id for photo in collection.lacking(IMAGE_TEXT)} if embed else set()
    total = collection.counts().photos
    progress("Upgrading", 0, total)
    outcomes = map_ahead(partial(_read, collection, lacking, dating_by_folder()), collection.photos(), usable_cpus())
    for done, outcome in enumerate(outcomes, start=1):
        if outcome is None:
            report.without_picture += 1
        elif isinstance(outcome, Skipped):
            report.skipped.append(outcome)
        else:
            report.previewed += outcome.previewed
            report.skipped += [outcome.unsaved] if outcome.unsaved else []
            yield outcome
        progress("Upgrading", done, total)


def _read(
    collection: Collection, lacking: set[int], dating: Callable[[str], Dating], photo: StoredPhoto
) -> _Reading | Skipped | None:
    """Decodes the picture only for an embedding or a preview. None for a photo without a picture."""
    if photo.file is None:
        return None
    preview = has_preview(collection, photo) and not previews.location(collection.directory, photo).exists()
    preview, embed = preview and bool(photo.labels), photo.id in lacking
    if (photo.taken or is_slow(photo, collection.root_location(photo.root))) and not (preview or embed):
        return _Reading(photo, photo.taken)
    try:
        original = original_of(collection, photo)
        if not (preview or embed):
            with original.open() as stream:
                return _Reading(photo, dating(original.file).taken(read_taken(stream, original.file)))
        picture = original.picture(enough=None if preview else _ENOUGH_PIXELS)
        taken = photo.taken or dating(original.file).taken(picture.taken)
    except UnavailableError:
        raise
    except (WordpatchError, OSError) as error:
        return Skipped(photo.path, str(error.__cause__ or error))
    boxes = collection.regions(photo).boxes
    unsaved = _save_preview(collection, photo, make_preview(picture, boxes, slow=True)) if preview else None
    previewed = preview and not unsaved
    if not embed:
        return _Reading(photo, taken, previewed, unsaved=unsaved)
    shares = as_shares(boxes, picture.width, picture.height)
    return _Reading(photo, taken, previewed, picture.reduced(_ENOUGH_PIXELS), shares, unsaved)


def _save_preview(collection: Collection, photo: StoredPhoto, preview: bytes) -> Skipped | None:
    try:
        previews.save(collection.directory, photo, preview)
    except OSError as error:
        return Skipped(photo.path, f"its preview could not be saved: {error.strerror}")
    return None


def _pixels(reading: _Reading) -> int:
    return reading.picture.image.width * reading.picture.image.height if reading.picture else 0


def _embed(load: Callable[[], Embedder], readings: list[_Reading]) -> Iterator[tuple[StoredPhoto, Embedding]]:
    wanted = [(each.photo, each.picture, each.boxes) for each in readings if each.picture and each.boxes is not None]
    if not wanted:
        return
    embedder = load()

    def embedded(start: int) -> Iterator[tuple[StoredPhoto, Embedding]]:
        photos, pictures, boxes = zip(*wanted[start : start + embedder.batch_size], strict=True)
        return zip(photos, embedder.embed([embedder.prepare(each) for each in pictures], boxes), strict=True)

    run = map_in_lanes if runs_in_lanes(embedder) else map
    for batch in run(embedded, range(0, len(wanted), embedder.batch_size)):
        yield from batch


def _commit(
    writer: Writer, embedded: list[tuple[StoredPhoto, Embedding]], dated: list[StoredPhoto], report: UpgradeReport
) -> None:
    """Empties both lists first, so that a write that fails is not tried again."""
    embeddings, dates = embedded.copy(), dated.copy()
    embedded.clear()
    dated.clear()
    if embeddings:
        report.embedded += writer.attach(IMAGE_TEXT, embeddings)
    if dates:
        writer.amend(dates)
        report.dated += len(dates)
