"""Indexing a folder again whenever it changes.

The folder is polled, because network mounts and Docker Desktop's shared folders do not deliver change events.
"""

import os
import threading
import time
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from indexer.captions import CaptionReport, read_captions
from indexer.captions.reading import caption_files
from indexer.folder import Writing
from indexer.library.arrivals import Arrivals, Departures
from indexer.library.dating import Sidecars
from indexer.library.plan import Plan, Scan, plan_folder, scan_folder
from indexer.sources.base import FileState
from indexer.sources.files import as_location, size_in, split_fingerprint
from service.operations.indexing.models import Distribute, Models
from service.operations.indexing.retries import Retries
from service.operations.indexing.run import Indexed, give_captions, run_plan
from service.operations.publishing import MAX_UNINDEXED_PATCHES, index_is_behind, refresh_or_warn
from store import Collection, previews
from store.errors import BusyError, DamagedError, InvalidInputError, NotFoundError, NotReadyError, WordpatchError
from store.progress import Progress, silent
from store.records import Name

Files = dict[str, FileState]

DEFAULT_INTERVAL = 2.0
_BUCKET_INTERVAL = 30.0  # Each listing is paid for.
_SECONDS_AFTER_FAILURE = 30.0
_REST_PER_SCAN = 10  # Keeps the scanning of a large or slow library to a tenth of the time.
_LONGEST_REST = 600.0  # A scan can hang for hours on a network mount.


class _StoppedError(Exception):
    """Ends a round from inside its progress callback."""


class Watcher:
    """Takes the arguments of `index`. The models stay loaded, and the writer's lock is held only while writing.

    `on_problem` is told, once each, of the troubles that the watch waits out.
    """

    def __init__(
        self,
        collection: str | Path,
        photos: str | Path,
        *,
        captions: str | Path | None = None,
        caption_column: str | None = None,
        photo_column: str | None = None,
        root: str | None = None,
        videos: bool | None = None,
        prune: bool = False,
        device: str = "auto",
        wait: float = 10.0,
        distribute: Distribute | None = None,
        interval: float | None = None,
        on_problem: Callable[[str], None] = lambda message: None,
        **model_options: Any,
    ) -> None:
        self._directory, self._photos = Path(collection), as_location(photos)
        if (
            isinstance(self._photos, Path)
            and not os.path.lexists(self._photos)
            and not Collection.exists(self._directory)
        ):
            raise InvalidInputError(f"There is no folder or photo at {photos}.")
        self._captions = as_location(captions) if captions else None
        self._columns = caption_column, photo_column
        if isinstance(self._captions, Path) and not self._captions.is_dir():  # A folder's sidecars may be yet to come.
            read_captions(self._captions, *self._columns)
        self._models = Models(self._directory, device, distribute, videos, **model_options)
        self._root, self._prune, self._wait = root, prune, wait
        usual = DEFAULT_INTERVAL if isinstance(self._photos, Path) else _BUCKET_INTERVAL
        self._interval = usual if interval is None else interval
        self._on_problem, self._problem = on_problem, ""
        self._stop, self._rest, self._has_run = threading.Event(), 0.0, False
        self._retries, self._arrivals, self._departures = Retries(), Arrivals(), Departures()
        self._spared: dict[str, int] = {}  # The missing files that may be on their way, with their sizes.
        self._newcomers: set[Name] = set()  # Photos that have arrived since the captions were given.
        self._last_caption_files: Files = {}
        self._captions_given: Files | None = None
        self._handled: object = None

    def stop(self) -> None:
        """From any thread. What has been detected is stored, and `next_round` returns None."""
        self._stop.set()

    def next_round(self, progress: Progress = silent) -> Indexed | None:
        """Wait until the folder or the collection has changed, and index. None means that the watch was stopped."""

        def report(stage: str, done: int, total: int) -> None:
            progress(stage, done, total)
            if self._stop.is_set():
                raise _StoppedError

        while not self._stop.wait(self._rest):
            try:
                if indexed := self.look(report):
                    return indexed
            except _StoppedError:
                break
            except (WordpatchError, OSError) as error:
                if isinstance(error, InvalidInputError | DamagedError) and not self._has_run:
                    raise
                self._tell(f"{error} The watch will try again.")
                self._rest = self._rest if isinstance(error, BusyError) else max(self._rest, _SECONDS_AFTER_FAILURE)
        return None

    def look(self, progress: Progress = silent) -> Indexed | None:
        """Scan once, and index the files that have not changed since the scan before. None if there is no news."""
        started = time.monotonic()
        scan, texts = scan_folder(self._directory, self._photos), self._caption_files()
        self._rest = max(self._interval, min(_REST_PER_SCAN * (time.monotonic() - started), _LONGEST_REST))
        listing, files = scan.listing, scan.listing.files
        complete = self._arrivals.complete(files)
        captions_complete, self._last_caption_files = texts == self._last_caption_files, texts
        held_back = self._retries.held_back(files)
        if not files:
            self._handled = None
            self._tell(f"{self._photos} is away or holds no photos. Nothing is removed, and the watch goes on.")
        ready = {file: state for file, state in complete.items() if file not in held_back}
        sidecars = Sidecars(listing.sidecars)
        datings = [sidecars.dating(file).stamp for file in ready] if listing.sidecars else None
        news = (ready, datings, listing.faults, listing.other_files, self._retries.tries(), self._last_write())
        overdue = self._spared and self._arrivals.awaited(self._spared) != self._spared.keys()
        if not complete or (
            news == self._handled and not overdue and not (captions_complete and self._captions_are_due())
        ):
            return None
        indexed = self._index(replace(scan, listing=replace(listing, files=ready)), captions_complete, progress)
        self._handled, self._has_run, self._problem = news, True, ""
        return indexed

    def _index(self, scan: Scan, captions_complete: bool, progress: Progress) -> Indexed:
        if not Collection.exists(self._directory):
            plan_folder(None, scan, self._root)  # Refuses a bad --root before the collection is made.
            self._models.create_collection()
        with Collection(self._directory) as collection:
            writing = partial(collection.writer, "index --watch", self._wait)
            warning = None if self._has_run else previews.sweep(collection)
            expected, videos = self._departures.expected(), self._models.reads_videos(collection)
            plan = plan_folder(collection, scan, self._root, self._prune, expected=expected, videos=videos)
            if self._prune:
                self._spare_awaited(collection, plan)
            if sources := [*plan.sources, *plan.videos]:
                with writing() as writer:  # Raises if the collection is busy, before any detection is wasted.
                    if heirs := list(self._departures.inherited(collection, plan)):
                        writer.add_captions(heirs, replace=True)
            self._departures.note(collection, plan, self._prune)
            names = {(each.root, each.path) for each in sources} - plan.returning.keys() if self._captions else set()
            self._newcomers |= {name for name in names if not collection.find(*name)}
            report = run_plan(collection, plan, self._models, writing, self._prune, progress)
            self._departures.forget(plan.returning.values())
            self._retries.note(sources, report.skipped, scan.listing.files)
            due = captions_complete and self._captions_are_due()
            captioned = self._give_captions(writing, scan, plan) if due else None
            if index_is_behind(collection, MAX_UNINDEXED_PATCHES):
                with writing() as writer:
                    warning = refresh_or_warn(writer, self._models.device, progress) or warning
            return Indexed(report, captioned, collection.manifest.publication is not None, warning)

    def _spare_awaited(self, collection: Collection, plan: Plan) -> None:
        photos = filter(None, map(collection.photo, plan.gone.keys() - plan.superseded.keys()))
        missing = {f"{plan.folders[photo.root]}/{photo.file}": photo for photo in photos}
        sizes = {file: size_in(split_fingerprint(photo.fingerprint)[0]) for file, photo in missing.items()}
        self._spared = {file: sizes[file] for file in self._arrivals.awaited(sizes)}
        for file in self._spared:
            del plan.gone[missing[file].id]

    def _caption_files(self) -> Files:
        return caption_files(self._captions) if self._captions else {}

    def _captions_are_due(self) -> bool:
        """They are when photos have arrived, or their own files have changed."""
        return self._captions is not None and (
            bool(self._newcomers) or self._captions_given != self._last_caption_files
        )

    def _give_captions(self, writing: Writing, scan: Scan, plan: Plan) -> CaptionReport | None:
        """Files that were read before are not applied to stored photos again, since those may have swapped names."""
        assert self._captions
        captioned, only = None, self._newcomers if self._captions_given == self._last_caption_files else None
        try:
            texts = read_captions(self._captions, *self._columns)
            with writing() as writer:
                captioned = give_captions(writer, texts, scan, plan, only)
        except (InvalidInputError, NotFoundError, NotReadyError) as error:
            self._on_problem(f"{error} The captions will be read again when they change.")
        self._captions_given, self._newcomers = self._last_caption_files, set()
        return captioned

    def _last_write(self) -> int | None:
        """Changes when a photo is asked back, for example."""
        if not Collection.exists(self._directory):
            return None
        with Collection(self._directory) as collection:
            return collection.last_write()

    def _tell(self, problem: str) -> None:
        if problem != self._problem:
            self._problem = problem
            self._on_problem(problem)
