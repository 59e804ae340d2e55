"""The upgrade command's work: an older or imported collection gains what a new one has."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from indexer.embedders import DEFAULT_EMBEDDER, choose_embedder
from indexer.upgrading import UpgradeReport, upgrade_photos
from probe import published
from service.operations.publishing import INDEX_WARNING, refresh_index, require_usable_probe
from store import Collection, Writer
from store.errors import WordpatchError
from store.index import publish
from store.index.faiss.hardware import faiss_device
from store.progress import Progress, silent
from store.records import IMAGE_TEXT

ProbeOutcome = Literal["published", "current", "own", "none", "pending"]


@dataclass(frozen=True)
class Upgraded:
    """`lacking` counts the photos that are still without embeddings.

    `probe` says whether a shipped probe was newly `published` or was `current` already, whether the user's `own`
    stays in use, or whether there is `none`. It is `pending` if the index failed, and `warning` then says why.
    """

    photos: UpgradeReport
    lacking: int
    probe: ProbeOutcome
    warning: str | None = None


def upgrade(
    collection: str | Path,
    *,
    embedder: str | None = None,
    device: str = "auto",
    wait: float = 10.0,
    progress: Progress = silent,
) -> Upgraded:
    """Attach embeddings, dates and previews to the photos that lack them. Nothing is detected again; patch ids stay.

    `embedder` is a SigLIP or CLIP model, by hub name or folder, or "none". Left out, it is the collection's own, or
    else the default.
    """
    with Collection(collection) as opened, opened.writer("upgrade", wait) as writer, opened.database.reading_ahead():
        faiss_device(device)
        require_usable_probe(opened)
        remembered = opened.manifest.options.get("embedder")
        model = choose_embedder(embedder) if embedder else remembered or choose_embedder() or DEFAULT_EMBEDDER
        report = upgrade_photos(writer, model, device=device, progress=progress)
        lacking = opened.counts().photos - opened.embedded(IMAGE_TEXT)
        try:
            return Upgraded(report, lacking, _publish_best_probe(writer, device, progress))
        except (WordpatchError, OSError) as error:
            if not (report.embedded or report.dated or report.previewed):
                raise
            return Upgraded(report, lacking, "pending", f"{INDEX_WARNING.format(error)} Then run this again.")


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
