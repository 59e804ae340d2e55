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
from indexer.folder import Writing
from indexer.library.plan import Plan, Scan, plan_folder, scan_folder
from indexer.sources.base import FileState
from indexer.sources.files import state_of
from service.operations.indexing.models import Distribute, Models
from service.operations.indexing.retries import Retries
from service.operations.indexing.run import Indexed, give_captions, run_plan
from service.operations.publishing import MAX_UNINDEXED_PATCHES, index_is_behind, refresh_or_warn
from store import Collection
from store.errors import BusyError, DamagedError, InvalidInputError, NotFoundError, NotReadyError, WordpatchError
from store.progress import Progress, silent

Files = dict[str, FileState]

DEFAULT_INTERVAL = 2.0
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
        prune: bool = False,
        device: str = "auto",
        wait: float = 10.0,
        distribute: Distribute | None = None,
        interval: float = DEFAULT_INTERVAL,
        on_problem: Callable[[str], None] = lambda message: None,
        **model_options: Any,
    ) -> None:
        self._directory, self._photos = Path(collection), Path(photos)
        if not os.path.lexists(photos) and not Collection.exists(self._directory):
            raise InvalidInputError(f"There is no folder or photo at {photos}.")
        self._captions = Path(captions) if captions else None
        self._columns = caption_column, photo_column
        if self._captions and not self._captions.is_dir():  # A folder's sidecars may be yet to come.
            read_captions(self._captions, *self._columns)
        self._models = Models(self._directory, device, distribute, **model_options)
        self._root, self._prune, self._wait, self._interval = root, prune, wait, interval
        self._on_problem, self._problem = on_problem, ""
        self._stop, self._rest, self._has_run = threading.Event(), 0.0, False
        self._retries = Retries()
        self._last_files: Files = {}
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
        scan, caption_files = scan_folder(self._directory, self._photos), self._caption_files()
        self._rest = max(self._interval, min(_REST_PER_SCAN * (time.monotonic() - started), _LONGEST_REST))
        listing, files = scan.listing, scan.listing.files
        complete = {file: state for file, state in files.items() if self._last_files.get(file) == state}
        # Until all is quiet, a missing photo may be on its way to another folder, and so may one that a caption names.
        quiet = (files, caption_files) == (self._last_files, self._last_caption_files)
        self._last_files, self._last_caption_files = files, caption_files
        held_back = self._retries.held_back(files)
        if not files:
            self._handled = None
            self._tell(f"{self._photos} is away or holds no photos. Nothing is removed, and the watch goes on.")
        ready = {file: state for file, state in complete.items() if file not in held_back}
        news = (ready, quiet, listing.faults, listing.other_files, self._retries.tries(), self._last_write())
        if not complete or (news == self._handled and not (quiet and self._captions_are_due())):
            return None
        indexed = self._index(replace(scan, listing=replace(listing, files=ready)), quiet, progress)
        self._handled, self._has_run, self._problem = news, True, ""
        return indexed

    def _index(self, scan: Scan, quiet: bool, progress: Progress) -> Indexed:
        if not Collection.exists(self._directory):
            plan_folder(None, scan, self._root)  # Refuses a bad --root before the collection is made.
            self._models.create_collection()
        with Collection(self._directory) as collection:
            writing, prune = partial(collection.writer, "index --watch", self._wait), self._prune and quiet
            plan = plan_folder(collection, scan, self._root, prune)
            if sources := list(plan.sources):
                with writing():  # Raises if the collection is busy, before any detection is wasted.
                    self._captions_given = None
            report = run_plan(collection, plan, self._models, writing, prune, progress)
            self._retries.note(sources, report.skipped, scan.listing.files)
            captioned = self._give_captions(writing, scan, plan) if quiet and self._captions_are_due() else None
            warning = None
            if index_is_behind(collection, MAX_UNINDEXED_PATCHES):
                with writing() as writer:
                    warning = refresh_or_warn(writer, self._models.device, progress)
            return Indexed(report, captioned, collection.manifest.publication is not None, warning)

    def _caption_files(self) -> Files:
        files = [self._captions, *self._captions.absolute().rglob("*")] if self._captions else []
        outside = (str(file) for file in files if not file.is_relative_to(self._directory.absolute()))
        return {file: state for file in outside if (state := state_of(file))}

    def _captions_are_due(self) -> bool:
        """They are when photos have arrived, or their own files have changed."""
        return self._captions is not None and self._captions_given != self._last_caption_files

    def _give_captions(self, writing: Writing, scan: Scan, plan: Plan) -> CaptionReport | None:
        assert self._captions
        captioned = None
        try:
            texts = read_captions(self._captions, *self._columns)
            with writing() as writer:
                captioned = give_captions(writer, texts, scan, plan)
        except (InvalidInputError, NotFoundError, NotReadyError) as error:
            self._on_problem(f"{error} The captions will be read again when they change.")
        self._captions_given = self._last_caption_files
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
