"""What a watch knows of saves and moves that are under way, which one run of `index` would see only when done."""

import os
import time
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from pathlib import PurePath

from indexer.library.exclusions import Replaced
from indexer.library.plan import Plan
from indexer.pictures import unread_kind
from indexer.pictures.formats import is_video
from indexer.pictures.identity import starts_like_picture
from indexer.sources.base import FileState
from indexer.sources.files import storage_of
from store import Collection, StoredPhoto
from store.records import Exclusion

SECONDS_OF_PATIENCE = 60.0  # How long a save may stall.
SECONDS_REMEMBERED = 600.0


@dataclass(frozen=True)
class _Draft:
    """A file beside a missing photo. `since` is when it was first seen, or last `changed`."""

    state: FileState
    since: float
    changed: bool


class Arrivals:
    """Tells for each missing photo whether a file that is being written may turn out to be it."""

    def __init__(self) -> None:
        self._files: Mapping[str, FileState] = {}
        self._arriving: dict[str, FileState] = {}
        self._growing: set[str] = set()
        self._missing_since: dict[str, float] = {}
        self._drafts: dict[str, _Draft] = {}

    def complete(self, files: Mapping[str, FileState]) -> dict[str, FileState]:
        """Takes a scan's photos, and gives those that have not changed since the scan before."""
        before, self._files = self._files, files
        self._arriving = {file: state for file, state in files.items() if before.get(file) != state}
        self._growing = {
            file for file, state in self._arriving.items() if file not in before or state.size > before[file].size
        }
        return {file: state for file, state in files.items() if file not in self._arriving}

    def awaited(self, missing: Mapping[str, int]) -> set[str]:
        """Those of the missing files, each given with its size, that must not be pruned yet."""
        now, is_picture = time.monotonic(), cache(_starts_like_picture)
        self._missing_since = {file: self._missing_since.get(file, now) for file in missing}
        drafts = self._look_for_drafts({os.path.dirname(file) for file in missing}, now)
        sizes = {state.size for state in self._arriving.values()}
        names = set(map(os.path.basename, self._arriving))
        by_size = sorted((self._arriving[file].size, file) for file in self._growing) if missing else []
        smallest = next((size for size, file in by_size if not size or is_picture(file)), None)
        smallest_video = next((size for size, file in by_size if is_video(file)), None)

        def is_moving(file: str) -> bool:
            patient = now - self._missing_since[file] < SECONDS_OF_PATIENCE
            least = smallest_video if is_video(file) else smallest
            partly_copied = patient and least is not None and least <= missing[file]
            return partly_copied or missing[file] in sizes or os.path.basename(file) in names

        def is_being_saved(file: str) -> bool:
            folder, name = os.path.split(file)
            return any(
                is_picture(draft) or (name in os.path.basename(draft) and (each.changed or not each.state.size))
                for draft, each in drafts[folder].items()
            )

        return {file for file in missing if is_moving(file) or is_being_saved(file)}

    def _look_for_drafts(self, folders: Iterable[str], now: float) -> dict[str, dict[str, _Draft]]:
        """Each folder's files that may be a photo under a temporary name, and have not lain still for long."""
        before, self._drafts = self._drafts, {}
        recent: dict[str, dict[str, _Draft]] = {}
        for folder in folders:
            recent[folder] = {}
            for file, state in storage_of(folder).files_in(folder).items():
                known = before.get(file)
                draft = known if known and known.state == state else _Draft(state, now, known is not None)
                self._drafts[file] = draft
                if (
                    file not in self._files
                    and not unread_kind(PurePath(file))
                    and now - draft.since < SECONDS_OF_PATIENCE
                ):
                    recent[folder][file] = draft
        return recent


class Departures:
    """The captions of photos that were lately pruned or replaced, in case their bytes are still on their way."""

    def __init__(self) -> None:
        self._since: dict[Exclusion, float] = {}

    def expected(self) -> list[Exclusion]:
        now = time.monotonic()
        self._since = {each: since for each, since in self._since.items() if now - since < SECONDS_REMEMBERED}
        return list(reversed(self._since))

    def note(self, collection: Collection, plan: Plan, prune: bool) -> None:
        """Before the plan is carried out."""
        pruned = [photo_id for photo_id, copy in plan.gone.items() if prune and copy is None]
        for kind, ids in ((Exclusion, pruned), (Replaced, plan.edited)):
            for photo in filter(None, map(collection.photo, ids)):
                captions = tuple(collection.captions(photo))
                record = kind(photo.root, photo.path, photo.fingerprint, captions, readmitted=True, id=photo.id)
                self._since[record] = time.monotonic()

    def inherited(self, collection: Collection, plan: Plan) -> Iterator[tuple[StoredPhoto, list[str]]]:
        """Each photo that took a returning one's name, with its captions less those that it inherited."""
        for each in plan.returning.values():
            if isinstance(each, Replaced) and (heir := collection.find(*each.name)) and heir.id != each.id:
                yield heir, [text for text in collection.captions(heir) if text not in each.captions]

    def forget(self, returned: Iterable[Exclusion]) -> None:
        for each in returned:
            self._since.pop(each, None)


def _starts_like_picture(file: str) -> bool:
    with suppress(OSError), storage_of(file).open(file) as stream:
        return starts_like_picture(stream)
    return False
