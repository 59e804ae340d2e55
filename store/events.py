"""An event is one object's stay in a video, or one scene of it. The indexer gives each region of a frame its track."""

from bisect import bisect_left
from typing import NamedTuple

from store.reader import Reader
from store.records import Frame, Name, StoredPhoto

ROWS_PER_FRAME = 4096
"""A track is its first frame's number times this, plus its row there."""
LONGEST_GAP = 2
"""An object may be missing from this many stored frames in a row, and keep its track."""


class Event(NamedTuple):
    """`first` is the number of its first frame. A scene has no `track`."""

    video: Name
    first: int
    track: int | None

    def is_in(self, frame: Frame) -> bool:
        return frame.scene == self.first if self.track is None else self.track in frame.tracks


def event_of(photo: StoredPhoto | None, patch_id: int | None = None) -> Event | None:
    """That of a patch, or without one the frame's scene. None for what is not in a video."""
    if photo is None or photo.frame is None:
        return None
    if patch_id is None:
        return Event((photo.root, photo.path), photo.frame.scene, None)
    if patch_id not in photo.patch_ids:
        return None
    track = photo.frame.tracks[patch_id - photo.id]
    return Event((photo.root, photo.path), track // ROWS_PER_FRAME, track)


def span_of(collection: Reader, photo: StoredPhoto, patch_id: int | None = None) -> dict[str, float]:
    """The `start` and `end` of that event, in seconds. Few frames are read, however long it lasts."""
    if (event := event_of(photo, patch_id)) is None:
        return {}

    def frame(number: int) -> Frame | None:
        stored = collection.find(*event.video, number)
        return stored.frame if stored else None

    def is_over(number: int) -> bool:
        return not any((each := frame(number + gap)) and event.is_in(each) for gap in range(LONGEST_GAP + 1))

    reach = 1
    while not is_over(photo.number + reach):
        reach *= 2
    after = photo.number + bisect_left(range(photo.number, photo.number + reach), True, reach // 2, key=is_over)
    first, last = frame(event.first), frame(after - 1)
    return {"start": first.time, "end": last.end} if first and last else {}


def frame_at(collection: Reader, video: Name, time: float) -> StoredPhoto | None:
    """The stored frame with just that time."""

    def time_of(number: int) -> float:
        stored = collection.find(*video, number)
        return (stored.time or 0) if stored else float("inf")

    last = collection.find_last(*video)
    found = collection.find(*video, bisect_left(range(last.number), time, key=time_of)) if last else None
    return found if found and found.time == time else None
