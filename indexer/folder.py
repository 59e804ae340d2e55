"""Adding a folder of photos to a collection. Stopped at any point, it goes on from there next time."""

import time
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from indexer.extractor import Outcome
from indexer.pictures import SUFFIXES
from indexer.sources import Skipped, Source, if_unchanged, printable, root_folders, walk
from store import Photo, Regions, Writer
from store.errors import InvalidInputError
from store.progress import Progress, silent

SECONDS_PER_COMMIT = 2.0

Detect = Callable[[Sequence[Source]], Iterable[Outcome]]


@dataclass
class IndexReport:
    root: str
    added: int = 0
    replaced: int = 0
    unchanged: int = 0
    removed: int = 0
    skipped: list[Skipped] = field(default_factory=list)


def require_photos(target: Path, collection_directory: Path) -> None:
    """Cheap enough to call before a detector is loaded or a collection is made."""
    if not target.exists():
        raise InvalidInputError(f"There is no folder or photo at {target}.")
    if not any(isinstance(entry, Path) for entry in walk(target, collection_directory)):
        raise InvalidInputError(f"{target} holds no photos. These endings count: {' '.join(sorted(SUFFIXES))}")


def index_folder(
    writer: Writer,
    target: Path,
    detect: Detect,
    root: str | None = None,
    prune: bool = False,
    redo: bool = False,
    progress: Progress = silent,
    after_commit: Callable[[], None] = lambda: None,
) -> IndexReport:
    """Store the new and changed photos under `target`, which may also be one photo.

    `prune` removes photos whose files are gone, and `redo` detects unchanged ones again.
    """
    target = target.resolve() if target.is_dir() else target.parent.resolve() / target.name
    report = IndexReport(_root_for(writer, target if target.is_dir() else target.parent, root))
    sources = _needing_detection(writer, target, redo, report)
    if prune:
        report.removed = writer.remove(_vanished(writer, target))
    waiting: list[tuple[Photo, Regions]] = []
    last_commit = time.monotonic()
    progress("Detecting", 0, len(sources))
    try:
        for done, outcome in enumerate(detect(sources) if sources else (), start=1):
            if isinstance(outcome, Skipped):
                report.skipped.append(outcome)
            else:
                waiting.append(outcome)
            if time.monotonic() - last_commit > SECONDS_PER_COMMIT:
                _commit(writer, waiting, report)
                after_commit()
                last_commit = time.monotonic()
            progress("Detecting", done, len(sources))
    finally:
        _commit(writer, waiting, report)
    return report


def _commit(writer: Writer, waiting: list[tuple[Photo, Regions]], report: IndexReport) -> None:
    batch = waiting.copy()
    waiting.clear()
    replaced = sum(writer.collection.find(photo.root, photo.path) is not None for photo, _ in batch)
    writer.put(batch)
    report.replaced += replaced
    report.added += len(batch) - replaced


def _root_for(writer: Writer, folder: Path, name: str | None) -> str:
    """A folder inside a known root belongs to that root, so that no photo is stored twice."""
    owners = [root for root, known in root_folders(writer.collection) if folder.is_relative_to(known)]
    if owners and name not in (None, owners[0]):
        raise InvalidInputError(f"{folder} is already part of the root '{owners[0]}'. Leave out --root.")
    return owners[0] if owners else writer.add_root(folder, name)


def _needing_detection(writer: Writer, target: Path, redo: bool, report: IndexReport) -> list[Source]:
    collection, roots = writer.collection, root_folders(writer.collection)
    sources, redated = [], []
    for file in walk(target, collection.directory):
        if isinstance(file, Skipped):
            report.skipped.append(file)
            continue
        root, path = next((root, file.relative_to(at).as_posix()) for root, at in roots if file.is_relative_to(at))
        if printable(path) != path:
            report.skipped.append(Skipped(printable(path), "its name is not UTF-8; rename it"))
            continue
        if not file.is_file():
            report.skipped.append(Skipped(path, "it is a broken link, or no ordinary file"))
            continue
        stored = None if redo else collection.find(root, path)
        try:
            present = if_unchanged(stored, file) if stored else None
        except OSError as error:
            report.skipped.append(Skipped(path, str(error)))
            continue
        if present is None:
            sources.append(Source(root, path, file))
            continue
        report.unchanged += 1
        if present is not stored:
            redated.append(present)
    writer.amend(redated)
    return sources


def _vanished(writer: Writer, target: Path) -> list[tuple[str, str]]:
    folders = dict(root_folders(writer.collection))
    photos = (photo for photo in writer.collection.photos() if photo.file and photo.root in folders)
    files = ((photo, folders[photo.root] / str(photo.file)) for photo in photos)
    return [(photo.root, photo.path) for photo, file in files if file.is_relative_to(target) and not file.exists()]
