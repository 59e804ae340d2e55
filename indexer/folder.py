"""Adding a folder of photos to a collection. Stopped at any point, it goes on from there next time."""

import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, suppress
from dataclasses import replace
from itertools import chain, islice
from pathlib import Path

from indexer.extractor import Outcome
from indexer.library.plan import Plan, Scan, Update
from indexer.library.report import IndexReport, by_kind, report_of
from indexer.pictures import SUFFIXES
from indexer.sources.files import Skipped, Source, state_of
from store import Collection, Photo, Regions, StoredPhoto, Writer
from store.errors import BusyError, InvalidInputError
from store.progress import Progress, silent

SECONDS_PER_COMMIT = 2.0

Detect = Callable[[Sequence[Source]], Iterable[Outcome]]
Writing = Callable[[], AbstractContextManager[Writer]]
"""Lends the writer for one step. A watch takes the lock each time, and a single run holds it throughout."""


def require_photos(scan: Scan) -> None:
    target, listing = scan.target, scan.listing
    if not listing.exists:
        raise InvalidInputError(f"There is no folder or photo at {target}. Nothing was changed.")
    if target in listing.faults:
        raise InvalidInputError(f"{target}: {listing.faults[target]}. Nothing was changed.")
    if not listing.files:
        others = "; ".join(f"{each.kind}: {each.files}" for each in by_kind(listing.other_files))
        raise InvalidInputError(
            f"{target} holds no photos{f', only files that are not read ({others})' if others else ''}. "
            f"Nothing was changed. These endings count: {' '.join(sorted(SUFFIXES))}"
        )


def skip_broken_start(plan: Plan) -> None:
    """Skip the sources before the first that can be decoded, so that broken files alone never load a model."""
    broken = []
    for source in plan.sources:
        try:
            source.read()
            break
        except Exception as error:  # No single file may stop a run.
            broken.append(Skipped(source.path, str(error)))
    plan.skipped += broken
    del plan.sources[: len(broken)]


def carry_out(plan: Plan, writing: Writing, detect: Detect, prune: bool, progress: Progress = silent) -> IndexReport:
    """Nothing is written until detection has started well, and nothing is removed until all else is done."""
    report = report_of(plan)
    progress("Detecting", 0, len(plan.sources))
    outcomes = iter(detect(plan.sources) if plan.sources else ())
    first = list(islice(outcomes, 1))
    if plan.placed_roots or plan.moves or plan.redated:
        with writing() as writer:
            _follow_files(writer, plan)
    _store(chain(first, outcomes), len(plan.sources), writing, report, progress)
    if prune and plan.gone:
        with writing() as writer:
            report.removed, report.missing = _remove_gone(writer, plan), 0
    return report


def _follow_files(writer: Writer, plan: Plan) -> None:
    for root in plan.placed_roots:
        if root in writer.collection.manifest.roots:
            writer.relocate(root, Path(plan.folders[root]))
        else:
            writer.add_root(Path(plan.folders[root]), root)
    writer.move(_updated(writer.collection, plan.moves))
    writer.amend(_updated(writer.collection, plan.redated))


def _updated(collection: Collection, updates: list[Update]) -> Iterator[StoredPhoto]:
    for update in updates:
        if photo := collection.photo(update.id):
            root, path = update.name
            yield replace(photo, root=root, path=path, file=path, fingerprint=update.fingerprint)


def _store(outcomes: Iterable[Outcome], total: int, writing: Writing, report: IndexReport, progress: Progress) -> None:
    waiting: list[tuple[Photo, Regions]] = []

    def commit() -> None:
        batch, waiting[:] = waiting.copy(), []
        if batch:
            with writing() as writer:
                _put(writer, batch, report)

    last_commit = time.monotonic()
    try:
        for done, outcome in enumerate(outcomes, start=1):
            if isinstance(outcome, Skipped):
                report.skipped.append(outcome)
            else:
                waiting.append(outcome)
            if time.monotonic() - last_commit > SECONDS_PER_COMMIT:
                commit()
                last_commit = time.monotonic()
            progress("Detecting", done, total)
    except BaseException:
        with suppress(BusyError):  # It would hide the reason for stopping.
            commit()
        raise
    commit()


def _put(writer: Writer, batch: list[tuple[Photo, Regions]], report: IndexReport) -> None:
    # A watch detects without the lock, so a photo can have been excluded meanwhile.
    collection = writer.collection
    excluded = {(each.root, each.path) for each in collection.excluded()}
    batch = [
        (photo, regions)
        for photo, regions in batch
        if (photo.root, photo.path) not in excluded or collection.find(photo.root, photo.path)
    ]
    before = collection.counts().photos
    writer.put(batch)
    added = collection.counts().photos - before
    report.added += added
    report.replaced += len(batch) - added


def _remove_gone(writer: Writer, plan: Plan) -> int:
    """A photo's captions pass to an identical copy, if one stays. Files that have come back meanwhile are spared."""
    collection, names, inherited = writer.collection, [], []
    for photo_id, copy_id in plan.gone.items():
        photo = collection.photo(photo_id)
        if photo and not state_of(f"{collection.root_folder(photo.root)}/{photo.file}"):
            names.append((photo.root, photo.path))
            if copy_id is not None and (copy := collection.photo(copy_id)):
                inherited.append((copy, collection.captions(photo)))
    writer.add_captions(inherited)
    return writer.remove(names)
