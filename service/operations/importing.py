"""Importing region features that were extracted elsewhere, with their pictures and captions."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from itertools import chain
from pathlib import Path

from indexer.captions import CaptionReport, CaptionSet, attach_captions, read_captions, require_some_match
from indexer.embedders import Embedder, choose_embedder, load_embedder
from indexer.extractor.options import load_own_embedder
from indexer.importing import FeatureSource, ImportOptions, ImportReport, Pictures, import_features
from indexer.upgrading import UpgradeReport, upgrade_photos
from service.operations.publishing import Refresher, refresh_or_warn, require_usable_probe
from store import Collection
from store.errors import InvalidInputError
from store.index import faiss_device
from store.manifest import Manifest
from store.progress import Progress, silent
from store.records import IMAGE_TEXT
from store.roots import root_name


@dataclass(frozen=True)
class Imported:
    """`pictures` says what was read from the pictures. `unread_labels` means that labels lie in unopened pickles.

    `warning` says why the search index could not be updated. The photos are stored all the same.
    """

    photos: ImportReport
    captions: CaptionReport | None
    pictures: UpgradeReport | None
    searchable: bool
    has_captions: bool
    unread_labels: bool
    warning: str | None = None


def import_files(
    collection: str | Path,
    features: Sequence[Path],
    options: ImportOptions | None = None,
    *,
    images: Path | None = None,
    embedder: str | None = None,
    captions: Path | None = None,
    caption_column: str | None = None,
    photo_column: str | None = None,
    root: str | None = None,
    replace: bool = False,
    device: str = "auto",
    wait: float = 10.0,
    progress: Progress = silent,
) -> Imported:
    """Whatever can be refused is refused before the collection is made or changed.

    The pictures in `images` are embedded by `embedder`: by default the collection's own, or SigLIP 2 for a new one.
    """
    directory = Path(collection)
    faiss_device(device)
    texts = read_captions(captions, caption_column, photo_column) if captions else None
    source = FeatureSource(features, options)
    pictures = Pictures(images, directory) if images else None
    manifest = _checked_manifest(directory, source, texts, root)
    model = _choose_model(embedder, manifest, has_pictures=pictures is not None)
    loaded = _load_model(model, manifest, device) if model and (pictures or embedder) else None
    # The model is remembered from the start, so that an interrupted import goes on with it.
    remembered = {"embedder": model} if model else {}
    opened = Collection(directory) if manifest else Collection.create(directory, source.space, remembered)
    with opened, opened.writer("import", wait) as writer:
        if loaded and IMAGE_TEXT in opened.manifest.embeddings:
            writer.declare_embedding(IMAGE_TEXT, loaded.space)  # Refuses another model.
        after_commit = partial(Refresher(device), writer)
        report = import_features(writer, source, pictures, root, replace, progress, after_commit)
        captioned = attach_captions(writer, texts, report.root, required=False) if texts else None
        upgraded = None
        if (pictures or model) and any(photo.file for photo in opened.photos()):
            upgraded = upgrade_photos(writer, model, device=device, progress=progress, loaded=loaded)
        warning = refresh_or_warn(writer, device, progress)
        searchable, has_captions = opened.manifest.publication is not None, opened.counts().captions > 0
    return Imported(report, captioned, upgraded, searchable, has_captions, source.has_unread_labels, warning)


def _checked_manifest(
    directory: Path, source: FeatureSource, texts: CaptionSet | None, root: str | None
) -> Manifest | None:
    """The manifest, if the collection exists. Raises unless the features, the captions and the root's name fit."""
    root_name({}, directory, None, root)
    manifest, stored = None, []
    if Collection.exists(directory):
        with Collection(directory) as collection:
            source.space_for(collection.space)
            require_usable_probe(collection)
            manifest, stored = collection.manifest, [path for _, _, path in collection.names()] if texts else []
    if texts:
        require_some_match(texts, chain(stored, (row.key for row in source.rows())))
    return manifest


def _choose_model(embedder: str | None, manifest: Manifest | None, has_pictures: bool) -> str | None:
    if embedder is None and manifest:
        return manifest.options.get("embedder")
    model = choose_embedder(embedder) if embedder or has_pictures else None
    if model and not (has_pictures or manifest):
        raise InvalidInputError("--embedder reads the photos' pictures. Name their folder with --images DIR.")
    return model


def _load_model(model: str, manifest: Manifest | None, device: str) -> Embedder:
    return load_own_embedder(manifest, model, device) if manifest else load_embedder(model, device=device)
