"""One run of `index`."""

from collections.abc import Container, Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass
from itertools import chain
from pathlib import Path

from indexer.captions import CaptionReport, attach_captions, read_captions, require_some_match
from indexer.captions.attaching import Captions
from indexer.folder import Writing, carry_out, measure_videos, require_photos
from indexer.library.plan import Plan, Scan, plan_folder, scan_folder
from indexer.library.report import IndexReport
from indexer.library.roots import name_of
from indexer.sources.files import as_path
from service.operations.indexing.models import Distribute, Models
from service.operations.publishing import Refresher, refresh_index, refresh_or_warn, require_usable_probe
from store import Collection, Writer, previews
from store.files import is_url
from store.progress import Progress, silent
from store.records import Name


@dataclass(frozen=True)
class Indexed:
    """`warning` says why the search index could not be updated. The photos are stored all the same."""

    photos: IndexReport
    captions: CaptionReport | None
    searchable: bool
    warning: str | None = None


def index(
    collection: str | Path,
    photos: str | Path,
    *,
    captions: str | Path | None = None,
    caption_column: str | None = None,
    photo_column: str | None = None,
    detector: str | None = None,
    weights: str | None = None,
    vocabulary: str | Path | None = None,
    regions: int | None = None,
    detail: str | None = None,
    precision: str | None = None,
    embedder: str | None = None,
    root: str | None = None,
    videos: bool | None = None,
    prune: bool = False,
    redo: bool = False,
    device: str = "auto",
    wait: float = 10.0,
    progress: Progress = silent,
    distribute: Distribute | None = None,
) -> Indexed:
    """Add the new and changed photos and videos of a folder or a bucket's URL, and follow those that have moved.

    `videos` and the model options, if left out, are the collection's own. `distribute` may replace the running of the
    models in this process. Whatever can be refused is refused before anything is written.
    """
    directory = Path(collection)
    scan = scan_folder(directory, photos)
    require_photos(scan)
    texts = read_captions(captions, caption_column, photo_column) if captions else None
    models = Models(
        directory,
        device,
        distribute,
        videos,
        detector=detector,
        weights=weights,
        vocabulary=vocabulary,
        regions=regions,
        detail=detail,
        precision=precision,
        embedder=embedder,
    )
    if not Collection.exists(directory):
        _require_match(texts, scan, plan_folder(None, scan, root), stored=[])
        models.create_collection()
    with Collection(directory) as opened, opened.writer("index", wait) as writer:
        undeleted = previews.sweep(opened)
        plan = plan_folder(opened, scan, root, prune, redo, videos=models.reads_videos(opened))
        _require_match(texts, scan, plan, opened.names() if texts is not None else [])
        report = run_plan(opened, plan, models, lambda: nullcontext(writer), prune, progress)
        captioned = give_captions(writer, texts, scan, plan) if texts is not None else None
        warning = None
        if report.has_changes or captioned:
            warning = refresh_or_warn(writer, device, progress)
        else:
            refresh_index(writer, device, progress)
        return Indexed(report, captioned, opened.manifest.publication is not None, warning or undeleted)


def run_plan(
    collection: Collection, plan: Plan, models: Models, writing: Writing, prune: bool, progress: Progress
) -> IndexReport:
    """Carry out the plan with those models, and keep the index from falling far behind meanwhile."""
    measure_videos(plan, progress)
    options_to_store, keep_up = models.prepare(collection, plan), Refresher(models.device)
    if plan.sources or plan.videos or (prune and plan.gone):
        require_usable_probe(collection)
    models.remember_videos(collection, writing)

    @contextmanager
    def step() -> Iterator[Writer]:
        nonlocal options_to_store
        with writing() as writer:
            if options_to_store:
                models.remember(writer)
                options_to_store = False
            yield writer
            keep_up(writer)

    report = carry_out(plan, step, models.detect, prune, progress)
    if options_to_store:
        with writing() as writer:
            models.remember(writer)
    return report


def give_captions(
    writer: Writer, texts: Captions, scan: Scan, plan: Plan, only: Container[Name] | None = None
) -> CaptionReport:
    """Names that match nothing are reported, not refused, since the photos are stored by now."""
    within = as_path(scan.target) if is_url(scan.target) else Path(scan.target)
    return attach_captions(writer, texts, plan.root, within=within, required=False, only=only)


def _require_match(texts: Captions | None, scan: Scan, plan: Plan, stored: list[tuple[int, str, str]]) -> None:
    if texts is not None:
        found = (name_of(file, plan.folders)[1] for file in scan.listing.files)
        require_some_match(texts, chain(found, (path for _, root, path in stored if root == plan.root)))
