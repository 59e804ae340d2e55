"""De-duplication, cuts and paging, with stages whose answers are known."""

from types import SimpleNamespace

import numpy as np
import pytest

from probe.retrieval.galleries import top
from probe.retrieval.pipeline import page, ranking
from probe.retrieval.scope import Scope
from probe.retrieval.selection import Ranked, Selection
from probe.retrieval.stages import Candidates, Stages
from store.index import Hits

# Patches 0 to 19 are nearly one box, 20 is another box of the same photo, and 21 is in another photo.
BOXES = np.array([[0, 0, 50 + n, 50] for n in range(20)] + [[60, 60, 90, 90]], np.float32)
SCOPE = Scope(SimpleNamespace(boxes=lambda photo: BOXES))
IN_ORDER = Stages(
    lambda scope, depth: Candidates(Hits(np.arange(22), -np.arange(22.0), np.arange(22) // 21 * 21)),
    calibrate=lambda scores: 1 + scores / 25,
)


def shown(k, offset=0, stages=IN_ORDER, scope=SCOPE, **selection):
    hits, more = page(ranking(stages, scope, Selection(**selection)), offset, k)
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
        return Candidates(top(Hits(found, scores[found], found), depth))

    stages = Stages(best)
    paged = [patch for offset in range(0, 3000, 70) for patch in shown(70, offset, stages)[0]]
    assert paged == shown(3000, stages=stages)[0]
    assert sorted(paged) == list(range(3000))


def test_every_photo_is_rescored_once_however_deep_the_pages_go():
    passes, ids = [], np.arange(3000)

    def rescore(scope, candidates, needed):
        passes.append(candidates)
        return Hits(ids, -ids.astype("f4"), ids)

    assert shown(3000, stages=Stages(lambda scope, depth: None, rescore))[0] == ids.tolist()
    assert passes == [None]


def test_an_inspected_hit_falls_to_its_place_among_those_that_were_not_inspected():
    ids, seen = np.arange(300), []

    def inspect(scope, best):
        seen.append(len(best))
        return Hits(best.ids, np.where(best.ids == 0, -100.5, best.scores), best.photos)

    stages = Stages(lambda scope, depth: Candidates(Hits(ids, -ids.astype("f4"), ids)), inspect=inspect)
    assert shown(300, stages=stages)[0] == [*range(1, 101), 0, *range(101, 300)]
    assert seen == [64]
