"""The upgrade command's work: an older or imported collection gains what a new one has."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from indexer.detectors import DetectorOptions
from indexer.embedders import DEFAULT_EMBEDDER, choose_embedder
from indexer.redoing import gaining_photos, redo_photos
from indexer.upgrading import UpgradeReport, upgrade_photos
from probe import published
from service.operations.publishing import INDEX_WARNING, refresh_index, require_usable_probe
from store import Collection, Writer
from store.errors import InvalidInputError, WordpatchError
from store.index import publish
from store.index.faiss.hardware import faiss_device
from store.progress import Progress, silent
from store.records import IMAGE_TEXT

ProbeOutcome = Literal["published", "current", "own", "none", "pending"]


@dataclass(frozen=True)
class Upgraded:
    """`lacking` counts the photos that are still without embeddings, and `gaining` those that `detail` would redo.

    `probe` says whether a shipped probe was newly `published` or was `current` already, whether the user's `own`
    stays in use, or whether there is `none`. It is `pending` if the index failed, and `warning` then says why.
    """

    photos: UpgradeReport
    lacking: int
    probe: ProbeOutcome
    warning: str | None = None
    gaining: int = 0


def upgrade(
    collection: str | Path,
    *,
    embedder: str | None = None,
    detail: str | None = None,
    device: str = "auto",
    wait: float = 10.0,
    progress: Progress = silent,
) -> Upgraded:
    """Attach embeddings, dates and previews to the photos that lack them. Their patch ids stay.

    `embedder` is a SigLIP or CLIP model, by hub name or folder, or "none". Left out, it is the collection's own, or
    else the default. With `detail`, the photos that would gain from it are detected again, and get new ids.
    """
    with Collection(collection) as opened, opened.writer("upgrade", wait) as writer, opened.database.reading_ahead():
        faiss_device(device)
        require_usable_probe(opened)
        if detail and "detector" not in opened.manifest.options:
            raise InvalidInputError("This collection holds imported features, so its photos cannot be detected again.")
        wanted = DetectorOptions.choose(opened.manifest.options, detail=detail).detail
        remembered = opened.manifest.options.get("embedder")
        model = choose_embedder(embedder) if embedder else remembered or choose_embedder() or DEFAULT_EMBEDDER
        report = upgrade_photos(writer, model, device=device, progress=progress)
        if detail:
            report.redone, skipped = redo_photos(writer, detail, device, progress)
            report.skipped = list({photo.path: photo for photo in report.skipped + skipped}.values())
        gaining = len(gaining_photos(opened, wanted))
        lacking = opened.counts().photos - opened.embedded(IMAGE_TEXT)
        try:
            return Upgraded(report, lacking, _publish_best_probe(writer, device, progress), gaining=gaining)
        except (WordpatchError, OSError) as error:
            if not (report.embedded or report.dated or report.previewed or report.redone):
                raise
            return Upgraded(report, lacking, "pending", f"{INDEX_WARNING.format(error)} Then run this again.", gaining)


def _publish_best_probe(writer: Writer, device: str, progress: Progress) -> ProbeOutcome:
    """A probe that the user trained is never replaced."""
    collection = writer.collection
    in_use = published.load_published(collection).card if collection.manifest.publication else None
    best = published.shipped_for(collection) if in_use is None or in_use.shipped else None
    if best and best.card != in_use:
        publish(writer, best, device, progress)
        return "published"
    if in_use is None:
        return "none"
    refresh_index(writer, device, progress)
    return "current" if in_use.shipped else "own"
