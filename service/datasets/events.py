"""The matches in videos as events. A list gives each event once, and a data set has its boxes in every frame."""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from service.datasets.matches import Rows
from service.datasets.queries import FindQuery
from service.datasets.schemas import VideoCounts
from store import Collection
from store.events import Event, event_of
from store.records import Name


def events_first(collection: Collection, rows: Rows, queries: Sequence[FindQuery]) -> tuple[Rows, VideoCounts | None]:
    """Takes the likeliest first. The rows that only repeat an event go to the end."""
    if not collection.counts().frames:
        return rows, None
    photo_of, repeats = lru_cache(1024)(collection.photo), np.zeros(len(rows), bool)
    frames: dict[int, Name] = {}
    seen: set[Event | int] = set()
    for at, (patch_id, photo_id, query) in enumerate(rows[["patch", "photo", "query"]].tolist()):
        if (photo := photo_of(photo_id)) and photo.frame:
            event = event_of(photo, patch_id) or at  # A drawn box has no track.
            frames[photo_id], repeats[at] = (photo.root, photo.path), event in seen and not queries[query].every_frame
            seen.add(event)
    counts = VideoCounts(videos=len(set(frames.values())), frames=len(frames), events=len(seen), repeats=repeats.sum())
    return rows[np.argsort(repeats, kind="stable")], counts if frames else None
