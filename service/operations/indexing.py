"""The index command's work: photos and captions in, a searchable collection out."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from indexer.captions import CaptionReport, attach_captions, read_captions
from indexer.detectors import Detector, DetectorOptions, load_detector
from indexer.extractor import detect_sources
from indexer.folder import Detect, IndexReport, index_folder, require_photos
from service.operations.publishing import refresh_if_far_behind, refresh_index
from store import Collection
from store.errors import InvalidInputError
from store.index.faiss.candidates import faiss_device
from store.progress import Progress, silent


@dataclass(frozen=True)
class Indexed:
    photos: IndexReport
    captions: CaptionReport | None
    searchable: bool


def remembered_options(directory: Path) -> dict[str, object]:
    if not Collection.exists(directory):
        return {}
    with Collection(directory) as collection:
        return dict(collection.manifest.options)


def index(
    collection: str | Path,
    photos: str | Path,
    *,
    captions: str | Path | None = None,
    caption_column: str | None = None,
    detector: str | None = None,
    weights: str | None = None,
    vocabulary: str | Path | None = None,
    regions: int | None = None,
    precision: str | None = None,
    root: str | None = None,
    prune: bool = False,
    redo: bool = False,
    device: str = "auto",
    wait: float = 10.0,
    progress: Progress = silent,
    distribute: Callable[[Detector, DetectorOptions], Detect] | None = None,
) -> Indexed:
    """Add a folder's new and changed photos. Detector options that are left out are the collection's own.

    `distribute` may replace the running of the detector in this process.
    """
    directory, photos = Path(collection), Path(photos)
    require_photos(photos, directory)
    faiss_device(device)
    texts = read_captions(Path(captions), caption_column) if captions else None
    names = Path(vocabulary) if vocabulary else None
    options = DetectorOptions.choose(remembered_options(directory), detector, weights, names, regions, precision)
    if Collection.exists(directory) and "detector" not in remembered_options(directory) and detector is None:
        raise InvalidInputError(
            f"{directory} holds imported features. Name the detector that made them with --detector, "
            "or use another collection (-c DIR)."
        )
    model = load_detector(options, device)
    detect = distribute(model, options) if distribute else partial(detect_sources, model)
    with Collection.create(directory, model.space, options.to_json()) as opened, opened.writer("index", wait) as writer:
        writer.update_manifest(options=opened.manifest.options | options.to_json())
        after_commit = partial(refresh_if_far_behind, writer, device)
        report = index_folder(writer, photos, detect, root, prune, redo, progress, after_commit)
        refresh_index(writer, device, progress)
        captioned = attach_captions(writer, texts, report.root) if texts is not None else None
        return Indexed(report, captioned, searchable=opened.manifest.publication is not None)
