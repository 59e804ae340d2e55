"""Adding a folder of photos to a collection. Stopped at any point, it goes on from there next time."""

import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import AbstractContextManager, suppress
from dataclasses import replace
from itertools import chain, islice

from indexer.excluding import exclude_photos
from indexer.extractor import Outcome
from indexer.extractor.threads import map_ahead
from indexer.library.dating import Dating
from indexer.library.exclusions import Exclusions
from indexer.library.plan import Plan, Scan, Update
from indexer.library.report import IndexReport, by_kind, report_of
from indexer.library.roots import name_of
from indexer.pictures.formats import INDEXED_SUFFIXES
from indexer.sources.files import DOWNLOADS, Skipped, Source, split_fingerprint, state_of, storage_of, taken_in
from indexer.video.frames import Frames, duration_of
from store import Collection, Photo, Regions, StoredPhoto, Writer
from store.errors import BusyError, InvalidInputError, UnavailableError
from store.files import is_url
from store.progress import Progress, silent
from store.records import Name

SECONDS_PER_COMMIT = 2.0
_DATES_PER_COMMIT = 1000
_NO_DATE = "its date cannot be read: {}"

Detect = Callable[[Iterable[Source]], Iterable[Outcome]]
Writing = Callable[[], AbstractContextManager[Writer]]
"""Lends the writer for one step. A watch takes the lock each time, and a single run holds it throughout."""


def require_photos(scan: Scan) -> None:
    target, listing = scan.target, scan.listing
    if not listing.exists and is_url(target):
        raise InvalidInputError(f"There is no such bucket, or nothing in it, at {target}. Nothing was changed.")
    if not listing.exists:
        raise InvalidInputError(f"There is no folder or photo at {target}. Nothing was changed.")
    if target in listing.faults:
        raise InvalidInputError(f"{target}: {listing.faults[target]}. Nothing was changed.")
    if not listing.files:
        others = "; ".join(f"{each.kind}: {each.files}" for each in by_kind(listing.other_files))
        raise InvalidInputError(
            f"{target} holds no photos{f', only files that are not read ({others})' if others else ''}. "
            f"Nothing was changed. These endings count: {' '.join(sorted(INDEXED_SUFFIXES))}"
        )


def skip_broken_start(plan: Plan) -> None:
    """Skip the sources before the first that can be decoded, so that broken files alone never load a model."""
    broken = []
    for source in plan.sources:
        try:
            source.read()
            break
        except UnavailableError:
            raise
        except Exception as error:  # No single file may stop a run.
            broken.append(Skipped(source.path, str(error)))
    plan.skipped += broken
    del plan.sources[: len(broken)]


def measure_videos(plan: Plan, progress: Progress = silent) -> None:
    """Read how long each is, and skip those that cannot be decoded."""
    videos, plan.videos = list(plan.videos), {}
    for done, duration in enumerate(map_ahead(duration_of, videos, DOWNLOADS)):
        progress("Opening videos", done + 1, len(videos))
        if isinstance(duration, Skipped):
            plan.skipped.append(duration)
        else:
            plan.videos[videos[done]] = duration


def carry_out(plan: Plan, writing: Writing, detect: Detect, prune: bool, progress: Progress = silent) -> IndexReport:
    """Nothing is written until detection has started well, and nothing is removed until all else is done."""
    report = report_of(plan)
    progress("Detecting", 0, len(plan.sources))
    outcomes = iter(detect(plan.sources) if plan.sources else ())
    first = list(islice(outcomes, 1))
    if plan.placed_roots or plan.moves or plan.restamped or plan.learned:
        with writing() as writer:
            _follow_files(writer, plan)
            report.removed += _keep_out(writer, plan)
    _store(_counted(chain(first, outcomes), len(plan.sources), progress), plan, writing, report, set())
    _date_stored_photos(plan, writing, report, progress)
    if plan.videos:
        with writing() as writer:
            frames = Frames(writer.collection, plan.videos, plan.redo, progress)
        _store(frames.detected(detect), plan, writing, report, frames.abandoned)
    if gone := plan.gone if prune else plan.superseded:
        with writing() as writer:
            report.removed += _remove_gone(writer, gone)
            report.missing -= len(gone)
    return report


def _follow_files(writer: Writer, plan: Plan) -> None:
    for root in plan.placed_roots:
        if root in writer.collection.manifest.roots:
            writer.relocate(root, plan.folders[root])
        else:
            writer.add_root(plan.folders[root], root)
    writer.move(_updated(writer.collection, plan.moves))
    writer.amend(_updated(writer.collection, plan.restamped))


def _keep_out(writer: Writer, plan: Plan) -> int:
    """A watch plans without the lock. If photos were asked back meanwhile, its next round learns anew."""
    if writer.collection.excluded(readmitted=True) == plan.exclusions:
        writer.update_exclusions(learned=plan.learned)
    return exclude_photos(writer, plan.excluding) if plan.excluding else 0


def _date_stored_photos(plan: Plan, writing: Writing, report: IndexReport, progress: Progress) -> None:
    """A photo keeps its date when the sidecar or the name that gave it has gone."""
    waiting = list(plan.dating.items())
    for start in range(0, len(waiting), _DATES_PER_COMMIT):
        progress("Reading dates", start, len(waiting))
        dates = {}
        for photo_id, dating in waiting[start : start + _DATES_PER_COMMIT]:
            try:
                with storage_of(dating.file).open(dating.file) as stream:
                    dates[photo_id] = dating.taken(taken_in(stream, dating.file))
            except (OSError, InvalidInputError) as error:
                report.skipped.append(Skipped(name_of(dating.file, plan.folders)[1], _NO_DATE.format(error)))
        with writing() as writer:
            photos = list(filter(None, map(writer.collection.photo, dates)))
            writer.amend(replace(p, taken=dates[p.id] or p.taken, dating=plan.dating[p.id].stamp) for p in photos)
        report.dated += sum(dates[photo.id] not in (None, photo.taken) for photo in photos)


def _updated(collection: Collection, updates: list[Update]) -> Iterator[StoredPhoto]:
    for update in updates:
        if photo := collection.photo(update.id):
            root, path = update.name
            yield replace(photo, root=root, path=path, file=path, fingerprint=update.fingerprint)


def _counted(outcomes: Iterable[Outcome], total: int, progress: Progress) -> Iterator[Outcome]:
    for done, outcome in enumerate(outcomes, start=1):
        yield outcome
        progress("Detecting", done, total)


def _store(outcomes: Iterable[Outcome], plan: Plan, writing: Writing, report: IndexReport, left: set[Name]) -> None:
    """`left` collects the names that were excluded or removed meanwhile."""
    waiting: list[tuple[Photo, Regions]] = []

    def commit() -> None:
        batch, waiting[:] = waiting.copy(), []
        if batch:
            with writing() as writer:
                _put(writer, plan, batch, report, left)

    last_commit = time.monotonic()
    try:
        for outcome in outcomes:
            if isinstance(outcome, Skipped):
                report.skipped.append(outcome)
            else:
                photo, regions = outcome
                waiting.append((_dated(photo, plan.datings.get((photo.root, photo.path))), regions))
            if time.monotonic() - last_commit > SECONDS_PER_COMMIT:
                commit()
                last_commit = time.monotonic()
    except BaseException:
        with suppress(BusyError):  # It would hide the reason for stopping.
            commit()
        raise
    commit()


def _dated(photo: Photo, dating: Dating | None) -> Photo:
    with suppress(OSError):  # Without the stamp, the next run reads the sidecar again, and reports it.
        return replace(photo, taken=dating.taken(photo.taken), dating=dating.stamp) if dating else photo
    return photo


def _put(writer: Writer, plan: Plan, batch: list[tuple[Photo, Regions]], report: IndexReport, left: set[Name]) -> None:
    collection = writer.collection
    exclusions = Exclusions(collection.excluded(), plan.folders)

    def is_excluded(photo: Photo) -> bool:
        """Since the plan was made, the photo may have been excluded, or its file replaced by an excluded one."""
        name, stored = (photo.root, photo.path), collection.find(photo.root, photo.path)
        new, old = (exclusions.has_content(split_fingerprint(each.fingerprint)[1]) for each in (photo, stored or photo))
        if name in plan.returning:
            return False
        return new and not old if stored else new or exclusions.named(name) is not None

    firsts = {(photo.root, photo.path): photo for photo, _ in reversed(batch)}
    for name, photo in firsts.items():
        if photo.number and not collection.find(*name, photo.number - 1):
            left.add(name)
        elif not photo.number and exclusions and is_excluded(photo):
            left.add(name)
            report.excluded += 1
    batch = [each for each in batch if (each[0].root, each[0].path) not in left]
    before = collection.counts().files
    returning = [None if photo.number else plan.returning.get((photo.root, photo.path)) for photo, _ in batch]
    writer.put(batch, [each.captions if each else None for each in returning])
    writer.update_exclusions(returned=list(filter(None, returning)))
    for name, photo in firsts.items():  # A video that has grown keeps its earlier frames, under its new fingerprint.
        if photo.number and (first := collection.find(*name)) and first.fingerprint != photo.fingerprint:
            writer.amend([replace(first, fingerprint=photo.fingerprint)])
    report.added += (added := collection.counts().files - before)
    report.replaced += sum(not photo.number for photo, _ in batch) - added
    report.frames += sum(photo.frame is not None for photo, _ in batch)


def _remove_gone(writer: Writer, gone: Mapping[int, int | None]) -> int:
    """A photo's captions pass to an identical copy, if one stays. Files that have come back meanwhile are spared."""
    collection, names, inherited = writer.collection, [], []
    for photo_id, copy_id in gone.items():
        photo = collection.photo(photo_id)
        if photo and not state_of(f"{collection.root_location(photo.root)}/{photo.file}"):
            names.append((photo.root, photo.path))
            if copy_id is not None and (copy := collection.photo(copy_id)):
                inherited.append((copy, collection.captions(photo)))
    writer.add_captions(inherited)
    return writer.remove(names)
