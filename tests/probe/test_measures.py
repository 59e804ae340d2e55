"""Pairs, splits and metrics, against cases worked out by hand."""

from collections import Counter

import numpy as np
import pytest

from probe.data.pairs import photo_pairs
from probe.data.splits import split_of
from probe.evaluation.recall import rank, recall_at
from probe.text.naming import Names
from store import Regions, StoredPhoto


def photo(number, path, labels=()):
    return StoredPhoto("r", path, 200, 100, id=number, labels=labels)


def test_one_pair_for_each_category_with_its_most_confident_region():
    labels = ("dog", "cat", "dog", "bus")
    regions = Regions(np.zeros((4, 4)), np.array([0.3, 0.5, 0.9, 0.8]), labels, np.eye(4))
    captions = ["a hot dog and a kite", "two Dogs chase a cat", "a dog"]
    pairs = list(photo_pairs(photo(10, "a", labels), regions, captions, Names([*labels, "hot dog", "kite"])))
    assert [(pair.mention.word, pair.patch_id, pair.feature.argmax()) for pair in pairs] == [
        ("Dogs", 12, 2),
        ("cat", 11, 1),
    ]


def test_splits_are_fixed_by_key_and_seed():
    keys = [f"coco:{number}" for number in range(20_000)]
    shares = Counter(map(split_of, keys))
    assert [round(shares[name] / len(keys), 2) for name in ("train", "validation", "test")] == [0.6, 0.15, 0.25]
    assert [number for number in range(24) if split_of(keys[number]) == "test"] == [2, 4, 12, 14, 15, 20, 22, 23]
    assert [split_of(key, seed=1) for key in keys[:50]] != [split_of(key) for key in keys[:50]]


def test_recall():
    scores = np.array([[3, 2, 1, 0], [3, 1, 2, 0], [3, 2, 1, 0], [0, 1, 2, 3]], np.float32)
    ranks = rank(scores, np.eye(4, dtype=np.float32), [0, 1, 2, 3], ["cat", "cat", "dog", "bus"])
    assert (ranks.instance.tolist(), ranks.category.tolist()) == ([1, 3, 3, 1], [1, 1, 3, 1])
    assert recall_at(ranks.instance, [1, 3]) == {1: 0.5, 3: 1.0}
    assert recall_at(ranks.category, [1, 2]) == {1: 0.75, 2: 0.75}


@pytest.mark.parametrize("value", [0, np.nan])
def test_a_constant_scorer_gets_chance_and_unlabelled_regions_share_no_category(value):
    ranks = rank(np.full((4, 2), value, np.float32), np.ones((4, 2), np.float32), range(4), [""] * 4)
    assert ranks.instance.tolist() == ranks.category.tolist() == [1, 2, 3, 4]
