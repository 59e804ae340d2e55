"""Every mention in a set of captioned photos, with the regions that it may mean."""

import heapq
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from probe.data.splits import position
from probe.text.mentions import Mention
from probe.text.naming import Names
from probe.text.words import content_words
from store import Collection, Regions, StoredPhoto
from store.records import Ids


@dataclass(frozen=True, eq=False)
class Examples:
    """Arrays over regions have a row for each photo, padded to the same length.

    `labels` and `categories` are numbers for the regions' and the mentions' names; -1 is none.
    """

    photos: list[StoredPhoto]
    regions: list[Regions]
    labels: Ids
    mentions: list[Mention]
    photo_of: Ids
    categories: Ids
    labelled: bool

    def __len__(self) -> int:
        return len(self.mentions)

    @cached_property
    def valid_mask(self) -> NDArray[np.bool_]:
        return np.arange(self.labels.shape[1]) < np.array([len(regions) for regions in self.regions])[:, None]

    @cached_property
    def positive_mask(self) -> NDArray[np.bool_]:
        """For each mention, the regions of its photo that bear its name; without labels, all of them."""
        named: NDArray[np.bool_] = self.labels[self.photo_of] == self.categories[:, None]
        return named if self.labelled else self.valid_mask[self.photo_of]

    def padded(self, per_photo: Sequence[np.ndarray]) -> np.ndarray:
        table = np.zeros((*self.labels.shape, *per_photo[0].shape[1:]), per_photo[0].dtype)
        for row, values in zip(table, per_photo, strict=True):
            row[: len(values)] = values
        return table

    def only(self, rows: Ids) -> "Examples":
        mentions = [self.mentions[row] for row in rows]
        return replace(self, mentions=mentions, photo_of=self.photo_of[rows], categories=self.categories[rows])

    def thinned(self, limit: int) -> "Examples":
        return self.only(np.sort(np.random.default_rng(0).permutation(len(self))[:limit]))


def gather(
    collection: Collection,
    wanted: Callable[[StoredPhoto], bool],
    most_photos: int,
    withheld: frozenset[str] = frozenset(),
    every_name: bool = False,
) -> Examples:
    """A mention counts if a region of its photo has that name, or with `every_name` a region of any photo.

    Where most photos have no labels, every content word counts. Captions that hold a withheld name are left
    out whole, so that the name is not even seen as context.
    """
    captioned = (p for p in collection.photos() if p.labels and not p.frame and wanted(p) and collection.captions(p))
    photos = heapq.nsmallest(most_photos, captioned, key=lambda photo: position(photo.identity, -1))
    labelled = 2 * sum(any(photo.labels) for photo in photos) >= len(photos)
    known = sorted({label.casefold() for photo in photos for label in photo.labels} - {""})
    numbers, names, banned = {label: n for n, label in enumerate(known)}, Names(known), Names(withheld)
    labels = np.full((len(photos), max((len(photo.labels) for photo in photos), default=0)), -1)
    found: list[tuple[Mention, int, int]] = []
    for row, photo in enumerate(photos):
        labels[row, : len(photo.labels)] = [numbers.get(label.casefold(), -1) for label in photo.labels]
        for caption in collection.captions(photo):
            if withheld and any(banned.find(caption)):
                continue
            for mention, name in (
                names.find(caption) if labelled else ((word, word.word.casefold()) for word in content_words(caption))
            ):
                number = numbers.setdefault(name, len(numbers))
                if every_name or not labelled or number in labels[row]:
                    found.append((mention, row, number))
    photo_of, categories = (np.array([entry[column] for entry in found], np.int64) for column in (1, 2))
    regions = [collection.regions(photo) for photo in photos]
    return Examples(photos, regions, labels, [entry[0] for entry in found], photo_of, categories, labelled)
