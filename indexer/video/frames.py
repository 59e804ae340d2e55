"""From video files to their detected frames. A video that was stopped, or that has grown, goes on where it was."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import replace
from functools import partial
from itertools import accumulate
from typing import BinaryIO

from indexer.extractor import Outcome
from indexer.sources.base import FileState
from indexer.sources.files import FrameSource, Skipped, Source, digest_of, size_in, split_fingerprint, storage_of
from indexer.video.decoding import open_video, pixel_digest
from indexer.video.picking import picks
from indexer.video.tracking import Tracker
from store import Collection, Photo, StoredPhoto
from store.errors import InvalidInputError, UnavailableError
from store.progress import Progress
from store.records import Frame, Name

_READING, _DETECTING = "Reading video (seconds)", "Detecting in video (seconds)"
_ENDS_EARLY = "all after the first {:.0f} of its {:.0f} seconds, which is cut off, damaged or only sound"
_SECONDS_UNNOTICED = 3.0  # The sound may outlast the pictures by this much.


def duration_of(source: Source) -> float | Skipped:
    """0 if the file states none."""
    try:
        with storage_of(source.file).open(source.file) as stream, open_video(stream) as video:
            return video.duration if any(video.frames()) else Skipped(source.path, "none of its frames can be decoded")
    except UnavailableError:
        raise
    except Exception as error:  # No single file may stop a run.
        return Skipped(source.path, str(error))


class Frames:
    """The chosen frames of some videos, which are decoded only as fast as they are detected.

    The reading of a video ends early once its name is in `abandoned`.
    """

    def __init__(
        self, collection: Collection, durations: Mapping[Source, float], redo: bool, progress: Progress
    ) -> None:
        self.abandoned: set[Name] = set()
        self._collection, self._durations, self._redo, self._progress = collection, durations, redo, progress
        self._names = {(source.root, source.path): source for source in durations}
        self._starts = dict(zip(durations, accumulate(durations.values(), initial=0.0), strict=False))
        self._total = round(sum(durations.values()))
        self._kept: dict[Name, int] = {}  # How many stored frames stay.
        self._skipped: list[Skipped] = []

    def detected(self, detect: Callable[[Iterable[Source]], Iterable[Outcome]]) -> Iterator[Outcome]:
        outcomes = detect(frame for source in self._durations for frame in self._frames_or_none(source))
        name, tracker = None, None
        for outcome in outcomes:
            if isinstance(outcome, Skipped):
                yield outcome
                continue
            photo, regions = outcome
            if tracker is None or name != (photo.root, photo.path):
                name = photo.root, photo.path
                tracker = Tracker.after(self._collection, name, self._kept[name])
            frame = tracker.follow(photo, regions)
            yield replace(photo, frame=frame), regions
            self._report(_DETECTING, name, frame.end)
        yield from self._skipped

    def _frames_or_none(self, source: Source) -> Iterator[FrameSource]:
        try:
            yield from self._frames(source)
        except (InvalidInputError, OSError, ValueError, ArithmeticError) as error:
            self._skipped.append(Skipped(source.path, str(error)))

    def _frames(self, source: Source) -> Iterator[FrameSource]:
        name, storage = (source.root, source.path), storage_of(source.file)
        last, state = None if self._redo else self._collection.find_last(*name), storage.state(source.file)
        with storage.open(source.file) as stream:
            fingerprint, goes_on = _compared(stream, state, last.fingerprint if last else "")
            self._kept[name], start = _resumption(last if goes_on else None)
            stream.seek(0)
            with open_video(stream) as video:
                photo = Photo(*name, 0, 0, source.path, fingerprint, video.taken)
                for shown, end, is_last, cut in picks(video, start, partial(self._report, _READING, name)):
                    if name in self.abandoned:
                        return
                    frame = Frame(0, shown.time, end, is_last, cut, pixel_digest(shown))
                    yield FrameSource(*name, source.file, replace(photo, frame=frame), partial(video.picture, shown))
                    if is_last and end < video.duration - _SECONDS_UNNOTICED:
                        self._skipped.append(Skipped(source.path, _ENDS_EARLY.format(end, video.duration)))
        self._report(_READING, name, self._durations[source])

    def _report(self, stage: str, name: Name, seconds: float) -> None:
        before, duration = self._starts[source := self._names[name]], self._durations[source]
        self._progress(stage, round(before + min(seconds, duration or seconds)), self._total)


def _compared(stream: BinaryIO, state: FileState, stored: str) -> tuple[str, bool]:
    """The file's fingerprint, and whether it starts with the bytes that have the `stored` one."""

    def digest(size: int) -> str:
        stream.seek(0)
        return digest_of(stream, size)

    stamp, known = split_fingerprint(stored)
    whole = known if stamp == state.stamp else digest(state.size)
    return state.stamp + whole, whole == known or (0 < size_in(stamp) < state.size and digest(size_in(stamp)) == known)


def _resumption(last: StoredPhoto | None) -> tuple[int, float]:
    """How many frames stay, and the time to go on from. The frame at which the file once ended is taken again."""
    if last is None or last.frame is None:
        return 0, 0.0
    return (last.number, last.frame.time) if last.frame.last else (last.number + 1, last.frame.end)
