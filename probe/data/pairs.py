"""The method's pairs: a category's mention in a caption, with the photo's most confident region of it."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from probe.text.mentions import Mention
from probe.text.naming import Names
from store import Collection, Regions, StoredPhoto


@dataclass(frozen=True, eq=False)
class Pair:
    mention: Mention
    category: str
    photo: StoredPhoto
    patch_id: int
    feature: NDArray[np.floating] = field(repr=False)


def label_names(collection: Collection) -> Names:
    return Names({label for photo in collection.photos() for label in photo.labels})


def find_pairs(collection: Collection, wanted: Callable[[StoredPhoto], bool] = lambda _: True) -> list[Pair]:
    """At most one pair for each category and photo, in the order of the collection."""
    names = label_names(collection)
    return [
        pair
        for photo in collection.photos()
        if not photo.frame and wanted(photo) and (captions := collection.captions(photo))
        for pair in photo_pairs(photo, collection.regions(photo), captions, names)
    ]


def photo_pairs(photo: StoredPhoto, regions: Regions, captions: Sequence[str], names: Names) -> Iterator[Pair]:
    by_confidence = np.argsort(-regions.confidences, kind="stable").tolist()
    best_row = {regions.labels[row].casefold(): row for row in reversed(by_confidence)}
    for caption in captions:
        for mention, category in names.find(caption):
            if (row := best_row.pop(category.casefold(), None)) is not None:
                yield Pair(mention, regions.labels[row], photo, photo.id + row, regions.features[row].copy())


def sample(pairs: Sequence[Pair], size: int, seed: int = 0) -> list[Pair]:
    """A seeded choice that does not depend on the order in which photos were indexed."""
    ordered = sorted(pairs, key=lambda pair: (pair.photo.identity, pair.category))
    return [ordered[row] for row in _draw(len(ordered), size, seed)]


def sample_pairs(collection: Collection, wanted: Callable[[StoredPhoto], bool], size: int) -> list[Pair]:
    """What `sample` would draw from `find_pairs`, but only the chosen pairs' photos are ever held."""
    names, keys = label_names(collection), []
    for photo in filter(wanted, collection.photos()):
        named = {name.casefold() for caption in collection.captions(photo) for _, name in names.find(caption)}
        labels = {label.casefold(): label for label in reversed(photo.labels)}
        keys += [(photo.identity, labels[name], photo.id) for name in named & labels.keys()]
    keys.sort()
    chosen = [keys[row] for row in _draw(len(keys), size, 0)]
    found = {
        (photo.id, pair.category.casefold()): pair
        for photo_id in {photo_id for *_, photo_id in chosen}
        for photo, regions in collection.scan(photo_id, photo_id + 1)
        for pair in photo_pairs(photo, regions, collection.captions(photo), names)
    }
    return [pair for _, label, photo_id in chosen if (pair := found.get((photo_id, label.casefold())))]


def _draw(count: int, size: int, seed: int) -> list[int]:
    return sorted(np.random.default_rng(seed).permutation(count)[:size].tolist())
