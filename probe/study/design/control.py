"""The control task: the same words, paired with regions of the wrong category."""

from collections import defaultdict
from dataclasses import replace

import numpy as np

from probe.data.pairs import Pair
from probe.study.design.splits import TESTS, Dataset, Split
from store import StoredPhoto


def permutation(categories: set[str], rng: np.random.Generator) -> dict[str, str]:
    """A random cycle, so that no category keeps its own regions."""
    order = rng.permutation(sorted(categories)).tolist()
    return dict(zip(order, order[1:] + order[:1], strict=True))


def permuted_pairs(dataset: Dataset, split: Split) -> list[Pair]:
    """Each of the split's pairs gets a random region of category f(its own), for training and testing alike.

    The region comes from the photos of the pair's own part. Where they have none it comes from any photo,
    which can only help the control.
    """
    rng = np.random.default_rng(split.seed)
    instead = permutation({pair.category for pair in dataset.pairs}, rng)
    pools: dict[tuple[str, str], list[tuple[StoredPhoto, int]]] = defaultdict(list)
    for photo in sorted(dataset.collection.photos(), key=lambda photo: photo.identity):
        for row, label in enumerate(photo.labels):
            region = (photo, row)
            pools[label, "any"].append(region)
            pools[label, split.part_of_photo.get(photo.identity, "train")].append(region)
    pairs = list(dataset.pairs)
    for part, numbers in split.rows.items():
        for number in numbers:
            category = instead[pairs[number].category]
            pool = pools[category, "test" if part in TESTS else part] or pools[category, "any"]
            photo, row = pool[rng.integers(len(pool))]
            feature = dataset.collection.regions(photo).features[row].copy()
            pairs[number] = replace(
                pairs[number], category=category, photo=photo, patch_id=photo.id + row, feature=feature
            )
    return pairs
