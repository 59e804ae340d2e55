"""De-duplication, cuts and paging, with scorers whose answers are known."""

from types import SimpleNamespace

import numpy as np
import pytest

from probe.retrieval.base import Scope
from probe.retrieval.galleries import top
from probe.retrieval.pipeline import Ranked, Selection, page, ranking
from store.index import Hits

# Patches 0 to 19 are nearly one box, 20 is another box of the same photo, and 21 is in another photo.
BOXES = np.array([[0, 0, 50 + n, 50] for n in range(20)] + [[60, 60, 90, 90]], np.float32)
SCOPE = Scope(SimpleNamespace(boxes=lambda photo: BOXES))
IN_ORDER = SimpleNamespace(
    best=lambda scope, depth: top(Hits(np.arange(22), -np.arange(22.0), np.arange(22) // 21 * 21), depth),
    probabilities=lambda scores: 1 + scores / 25,
)


def shown(k, offset=0, scorer=IN_ORDER, scope=SCOPE, **selection):
    hits, more = page(ranking(scorer, scope, Selection(**selection)), offset, k)
    return [hit.id for hit in hits], more


def test_near_duplicates_go_last_but_are_not_lost():
    assert shown(3) == ([0, 20, 21], True)
    assert shown(3, offset=3) == ([1, 2, 3], True)
    assert shown(50) == ([0, 20, 21, *range(1, 20)], False)
    assert shown(3, max_overlap=1) == ([0, 1, 2], True)


def test_the_cap_holds_for_duplicates_too():
    assert shown(50, per_photo=3) == ([0, 20, 21, 1], False)


def test_one_hit_a_photo_needs_no_record():
    unread = Scope(SimpleNamespace(boxes=lambda photo: pytest.fail("a box was read")))
    assert shown(50, scope=unread, per_photo=1) == ([0, 21], False)


def test_a_cut_by_probability_leaves_one_box_for_each_object():
    assert shown(50, min_probability=0.18) == ([0, 20], False)


def test_marks_override_scores_and_probabilities():
    marks = {"right": [Ranked(21, 21, -21, 1)], "wrong": [Ranked(0, 0, 0, 0)], "left_out": frozenset([0, 21])}
    assert shown(50, **marks) == ([21, 20, *range(1, 20), 0], False)
    assert shown(50, min_probability=0.9, **marks) == ([21], False)


def test_pages_join_up_though_each_depth_misses_other_hits():
    scores = np.random.default_rng(0).normal(size=3000)

    def best(scope, depth):
        found = np.flatnonzero(np.random.default_rng(depth).random(3000) < (0.7 if depth < 2000 else 1))
        return top(Hits(found, scores[found], found), depth)

    scorer = SimpleNamespace(best=best, probabilities=lambda scores: None)
    paged = [patch for offset in range(0, 3000, 70) for patch in shown(70, offset, scorer)[0]]
    assert paged == shown(3000, scorer=scorer)[0]
    assert sorted(paged) == list(range(3000))
