"""Each kind of clause on a few boxes whose probabilities are given, with the shipped weights."""

import itertools
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from probe.clauses import relations
from probe.clauses.conditions import Condition, Trust
from probe.clauses.counting import between
from probe.clauses.layout import Boxes, Layout
from probe.clauses.weights import shipped_weights
from probe.reading.parts import Clause, Noun
from store.index import PhotoBlock

SURE, ABSENT = 3.0, -9.0
LEFT, MIDDLE, RIGHT = (0.0, 0.2, 0.2, 0.9), (0.4, 0.2, 0.6, 0.9), (0.8, 0.2, 1.0, 0.9)


def holds(clause, *photos, fit=relations.anywhere):
    """For each subject, whether it likely meets the clause. A photo is its subjects' boxes and its other things'."""
    boxes = np.array([box for subjects, things in photos for box in (*subjects, *things)], "f4")
    is_subject = np.array([at < len(subjects) for subjects, things in photos for at in range(len(subjects + things))])
    counts = np.array([len(subjects + things) for subjects, things in photos])
    block = PhotoBlock(np.cumsum(counts) - counts, counts, np.ones((len(photos), 1), "f4"), [])
    logits, ones = np.where(is_subject, SURE, ABSENT).astype("f4"), np.ones(len(boxes), "f4")
    layout = Layout(
        block,
        Boxes(*boxes.T),
        logits,
        ones,
        np.flatnonzero(is_subject),
        lambda ids: np.ones((len(ids), 2), "f4"),
        lambda factors: np.zeros((2, len(boxes)), "f4"),
    )
    is_relation = clause.kind not in ("number", "place", "extreme")
    clause = replace(clause, things=(Noun("thing", "thing"),) * is_relation)
    things = layout.instances(SURE + ABSENT - logits, ones) if is_relation else None
    return (
        Condition(clause, [], np.zeros((1, 1), "f4"), Trust(0, 1), fit).chances(layout, things, shipped_weights()) > 0.5
    ).tolist()


def test_without_is_about_the_subject_that_has_the_thing():
    helmet_on_left = ([LEFT, RIGHT], [(0.05, 0.2, 0.15, 0.3)])
    found = holds(Clause("with", negated=True), helmet_on_left, ([MIDDLE], []), fit=relations.unaccompanied)
    assert found == [False, True, True]
    assert holds(Clause("with"), helmet_on_left, ([MIDDLE], []), fit=relations.worn) == [True, False, False]


def test_a_tiny_subject_is_not_sure_to_lack_what_the_others_have():
    photo = ([LEFT, RIGHT, (0.5, 0.5, 0.52, 0.56)], [(0.05, 0.2, 0.15, 0.3)])
    assert holds(Clause("with", negated=True), photo, fit=relations.unaccompanied) == [False, True, False]


def test_without_is_about_the_photo_where_nobody_else_has_the_thing():
    assert holds(Clause("with", negated=True), ([LEFT], [RIGHT]), fit=relations.unaccompanied) == [False]


@pytest.mark.parametrize(("kind", "expected"), [("left_of", [True, False]), ("right_of", [False, True])])
def test_sides(kind, expected):
    assert holds(Clause(kind), ([LEFT, RIGHT], [MIDDLE]), ([LEFT], []), fit=relations.FITS[kind]) == [*expected, False]
    turned = [(y1, x1, y2, x2) for x1, y1, x2, y2 in (LEFT, RIGHT, MIDDLE)]
    upright = {"left_of": "above", "right_of": "below"}[kind]
    assert holds(Clause(upright), (turned[:2], turned[2:]), fit=relations.FITS[upright]) == expected


def test_inside_near_and_on():
    bowl, within, beside, far = (0.1, 0.5, 0.3, 0.7), (0.15, 0.5, 0.25, 0.6), (0.32, 0.6, 0.4, 0.8), (0.9, 0, 1, 0.1)
    photo = ([within, beside, far], [bowl])
    assert holds(Clause("inside"), photo, fit=relations.inside) == [True, False, False]
    assert holds(Clause("near"), photo, fit=relations.near) == [True, True, False]
    assert holds(Clause("verb"), photo, fit=relations.on) == [True, False, False]


@pytest.mark.parametrize(("least", "most", "fitting"), [(1, 1, {1}), (2, 2, {2}), (2, None, {2, 3}), (None, 2, {1, 2})])
def test_numbers(least, most, fitting):
    photos = [([LEFT, MIDDLE, RIGHT][:count], []) for count in (1, 2, 3)]
    expected = [count in fitting for count in (1, 2, 2, 3, 3, 3)]
    assert holds(Clause("number", least=least, most=most), *photos) == expected


def test_a_second_box_on_one_object_is_not_counted():
    assert holds(Clause("number", least=1, most=1), ([LEFT, (0.0, 0.25, 0.21, 0.9)], [])) == [True, True]


def test_other_things_are_counted():
    photos = [([MIDDLE], [LEFT, RIGHT][:count]) for count in (0, 1, 2)]
    assert holds(Clause("with", least=2, most=2), *photos) == [False, False, True]


def test_places_and_extremes():
    photo = ([LEFT, (0.3, 0.1, 0.7, 0.9), RIGHT], [])
    assert holds(Clause("place", place="left"), photo) == [True, False, False]
    assert holds(Clause("place", True, place="right"), photo) == [True, True, False]
    assert holds(Clause("extreme", extreme="largest"), photo) == [False, True, False]
    assert holds(Clause("extreme", extreme="rightmost"), photo) == [False, False, True]


@settings(max_examples=40, derandomize=True, deadline=None)
@given(st.lists(st.floats(0, 1), min_size=1, max_size=5), st.integers(0, 7), st.none() | st.integers(0, 7))
def test_counting_agrees_with_listing_every_outcome(chances, least, more):
    most = None if more is None else least + more
    expected = sum(
        np.prod(np.where(outcome, chances, 1 - np.array(chances)))
        for outcome in itertools.product([True, False], repeat=len(chances))
        if least <= sum(outcome) <= (len(chances) if most is None else most)
    )
    assert between(np.array([chances], "f4"), least, most)[0] == pytest.approx(expected, abs=1e-5)


def test_a_photos_instances_are_its_own_however_unlikely_and_whatever_photos_are_beside_it():
    rng, counts = np.random.default_rng(0), np.array([3, 40, 12, 1])
    corners = rng.random((counts.sum(), 2), "f4")
    boxes, logits = np.hstack([corners, corners + 0.5]), rng.uniform(-20, 2, counts.sum()).astype("f4")

    def instances(counts, rows):
        block = PhotoBlock(np.cumsum(counts) - counts, counts, np.ones((len(counts), 1), "f4"), [])
        peers = Layout(block, Boxes(*boxes[rows].T), logits[rows], logits[rows], block.starts, None, None).peers
        return [rows[found[exist]].tolist() for found, exist in zip(peers.rows, peers.exist, strict=True)]

    logits[[0, 1, 2, -1]], rows = [-15, 1, -18, -19], np.arange(counts.sum())
    alone = [instances(np.array([len(own)]), own)[0] for own in np.split(rows, counts.cumsum()[:-1])]
    assert instances(counts, rows) == alone
    assert alone[0] == [1]
