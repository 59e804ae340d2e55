"""What people have judged, in a search for every match: their boxes as they drew them, and their finished photos."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from service.concepts.known import KnownConcepts
from service.datasets.matches import ROW, Rows
from service.search.marks import photo_matches
from store import Collection
from store.boxes import SAME_OBJECT, overlaps
from store.errors import InvalidInputError
from store.index import Filter
from store.wording import counted

_AS_DETECTED = 0.011  # In pixels. Answers round boxes to two places.
_FIRST = 1e4  # A score above any that a probe gives.


@dataclass(frozen=True)
class Judged:
    """For each query, the concept that it asks for with nothing else, or None, and its filter."""

    collection: Collection
    concepts: KnownConcepts
    names: Sequence[str | None]
    filters: Sequence[Filter]

    def with_verdicts(self, claims: Rows) -> Rows:
        """Right boxes take the place of the patches that show the same things, and a finished photo has no others."""
        given: list[tuple[object, ...]] = []
        replaced = np.zeros(len(claims), bool)
        taken: set[int] = set()
        for number, name in enumerate(self.names):
            ids: list[int] = []
            for judged in self.concepts.judged(self.concepts.owner(name)[0].name) if name else ():
                right = np.reshape(
                    [each.box for each in judged.verdicts if each.concept == name and each.right], (-1, 4)
                )
                for photo in filter(None, map(self.collection.photo, judged.photos)):
                    stored = self.collection.boxes(photo.id)
                    if stored is None or not photo_matches(photo, self.filters[number]):
                        continue
                    same = (overlaps(right, stored[:, :4]) >= SAME_OBJECT).any(axis=0) | (name in judged.done)
                    ids += (photo.id + np.flatnonzero(same)).tolist()
                    for box in right:
                        alike = photo.id + np.flatnonzero(np.abs(stored[:, :4] - box).max(axis=1) < _AS_DETECTED)
                        patch = next((each for each in alike.tolist() if each not in taken), -1 - len(given))
                        taken.add(patch)
                        given.append((patch, photo.id, number, _FIRST, 1, box))
            if ids:
                replaced |= (claims["query"] == number) & np.isin(claims["patch"], ids)
        return np.concatenate([np.array(given, ROW), claims[~replaced]])

    def finished(self) -> set[int]:
        """The photos that are finished for every query."""
        if None in self.names:
            raise InvalidInputError("Only the photos of concepts can be finished. Give a set, or concepts' names.")
        sets = [self.concepts.judged(self.concepts.owner(name or "")[0].name) for name in self.names]
        done = [
            {p for each in rows if name in each.done for p in each.photos}
            for name, rows in zip(self.names, sets, strict=True)
        ]
        photos = filter(None, map(self.collection.photo, set.intersection(*done)))
        return {photo.id for photo in photos if any(photo_matches(photo, where) for where in self.filters)}

    def count_photos(self) -> int:
        """Those that some query's filter allows."""
        if Filter() in self.filters:
            return self.collection.counts().photos
        return sum(
            any(photo_matches(photo, where) for where in set(self.filters)) for photo in self.collection.photos()
        )


def unfinished_notes(count: int, left_out: bool) -> list[str]:
    if not count:
        return []
    if left_out:
        return [f"Left out {counted(count, 'unfinished photo')}."]
    return [f"The set has {counted(count, 'unfinished photo')}. A trainer takes all that has no box for background."]
