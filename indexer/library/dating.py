"""The date that a photo's surroundings give it: an XMP or Google Takeout sidecar, or its file's name."""

import hashlib
import json
import os
import re
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from functools import lru_cache

from indexer.library.pairing import spelling
from indexer.pictures.formats import is_video
from indexer.pictures.metadata import xmp_dates
from indexer.pictures.name_dates import date_in_name
from indexer.sources.base import FileState
from indexer.sources.files import storage_of

_MAX_BYTES = 4 << 20
# Takeout names a sidecar a.jpg.supplemental-metadata.json, cut to this length before ".json". The second a.jpg of a
# folder becomes a(1).jpg, with a.jpg.supplemental-metadata(1).json. An edited copy has only its original's sidecar.
_TAKEOUT_LENGTH = 46
_TAKEOUT_TAIL = "supplemental-metadata"
_NUMBERED = re.compile(r"(.*?)(\(\d+\))?", re.DOTALL)
_EDITED = re.compile(r"-(edited|bearbeitet|modifié|editado|modificato|bewerkt|edytowane|redigerad)$")
_WIDEST_ZONE = timedelta(hours=14)


@dataclass(frozen=True, slots=True)
class Dating:
    """What may date a file. `stamp` changes when any of it does, and is empty if there is nothing."""

    file: str
    xmp: str | None
    takeout: str | None
    stamp: str

    def taken(self, embedded: str | None) -> str | None:
        """An XMP sidecar's original date comes first, since that is where photo managers put corrections."""
        original, digitised = xmp_dates(_read(self.xmp).replace(b"\0", b"")) if self.xmp else (None, None)
        tagged = datetime.fromisoformat(embedded) if embedded and is_video(self.file) else None
        if found := original or (None if tagged else embedded or digitised):
            return found
        named = date_in_name(self.file)
        utc = tagged or (_takeout_time(self.takeout, self.file) if self.takeout else None)
        # A time in the name is the local one, which Takeout's and most videos' are not.
        if utc and not (
            named and named[11:] != "00:00:00" and abs(datetime.fromisoformat(named) - utc) <= _WIDEST_ZONE
        ):
            return utc.isoformat()
        return named


class Sidecars:
    """Finds each photo's sidecars among a listing's, in any letter case and Unicode form."""

    def __init__(self, states: Mapping[str, FileState]) -> None:
        self._states = states
        self._xmp = {spelling(file)[:-4]: file for file in states if file.lower().endswith(".xmp")}
        self._takeout = {_takeout_key(file): file for file in states if file.lower().endswith(".json")}

    def dating(self, file: str) -> Dating:
        xmp = takeout = None
        if self._states:
            path = spelling(file)
            xmp = self._xmp.get(path) or self._xmp.get(os.path.splitext(path)[0])
            takeout = next(filter(None, map(self._takeout.get, _takeout_keys(path))), None)
        parts = [date_in_name(file) or "", *(self._states[each].stamp for each in (xmp, takeout) if each)]
        stamp = hashlib.sha256("/".join(parts).encode()).hexdigest()[:8] if any(parts) else ""
        return Dating(file, xmp, takeout, stamp)


def dating_by_folder() -> Callable[[str], Dating]:
    """For files that come without a listing. Their folders are listed as they are met."""
    sidecars = lru_cache(64)(lambda folder: Sidecars(storage_of(folder).files_in(folder)))
    return lambda file: sidecars(os.path.dirname(file)).dating(file)


def _split_number(text: str) -> tuple[str, str]:
    match = _NUMBERED.fullmatch(text)
    assert match
    return match[1], match[2] or ""


def _takeout_key(sidecar: str) -> tuple[str, str]:
    """The photo's path, as far as the sidecar's name holds it, and the number of the duplicate."""
    path, number = _split_number(spelling(sidecar).removesuffix(".json"))
    front, tail = os.path.splitext(path)
    return front if tail and _TAKEOUT_TAIL.startswith(tail[1:]) else path, number


def _takeout_keys(path: str) -> list[tuple[str, str]]:
    folder, name = os.path.split(path)
    whole, suffix = os.path.splitext(name)
    stem, number = _split_number(whole)
    keys = [(name, ""), (stem + suffix, number), (_EDITED.sub("", stem) + suffix, number), (stem, number)]
    keys.append(((stem + suffix)[:_TAKEOUT_LENGTH], number))
    return [(os.path.join(folder, name), number) for name, number in keys]


def _takeout_time(sidecar: str, file: str) -> datetime | None:
    """In UTC, as Takeout gives no zone. A name that is cut short may fit several photos, so the title decides."""
    content = _read(sidecar)
    with suppress(ValueError, LookupError, TypeError, AttributeError, OverflowError, OSError, RecursionError):
        fields = json.loads(content)
        stem = _EDITED.sub("", _split_number(os.path.splitext(spelling(os.path.basename(file)))[0])[0])
        if len(stem) <= _TAKEOUT_LENGTH or spelling(fields.get("title", stem))[_TAKEOUT_LENGTH:].startswith(
            stem[_TAKEOUT_LENGTH:]
        ):
            seconds = int(fields["photoTakenTime"]["timestamp"])
            return datetime.fromtimestamp(seconds, UTC).replace(tzinfo=None) if seconds not in (0, -1) else None
    return None


def _read(file: str) -> bytes:
    with storage_of(file).open(file) as stream:
        return stream.read(_MAX_BYTES)
