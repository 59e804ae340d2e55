"""The learner on made-up regions, and concepts' names in captions."""

import numpy as np
import pytest

from probe.concepts.learner import Examples, Prior, fit, freedom_of
from probe.concepts.marks import marks_of
from probe.concepts.naming import ConceptNames, TaughtVocabulary, with_concepts
from probe.reading.reader import read
from probe.retrieval.calibration import sigmoid
from probe.text.naming import Names
from store.concepts import JudgedPhoto, Verdict
from store.vectors import unit

SPREAD = 6 * np.eye(64, dtype="f4")


def regions(count, seed=0):
    """Eight kinds of thing. The query gives each 50%, and the first kind is right 80% of the time, the others 5%."""
    rng, kinds = np.random.default_rng(seed), unit(np.random.default_rng(0).normal(size=(8, 64)))
    kind = rng.integers(0, 8, count)
    right = rng.random(count) < np.where(kind, 0.05, 0.8)
    looks = unit(kinds[kind] + rng.normal(0, 0.05, (count, 64)))
    return kind, Examples(looks, np.zeros(count, "f4"), right.astype("f4"), np.ones(count, "f4"))


def chances(marked, shown):
    return sigmoid(fit(marked, Prior(SPREAD, freedom_of(len(marked.right))))(shown.looks, shown.logits))


def test_no_mark_changes_nothing_and_thousands_give_the_true_chances():
    (_, marked), (kind, shown) = regions(4000), regions(1000, seed=1)
    assert (chances(marked.only(slice(0)), shown) == 0.5).all()
    found = chances(marked, shown)
    assert found[kind == 0].mean() == pytest.approx(0.8, abs=0.06)
    assert found[kind > 0].mean() == pytest.approx(0.05, abs=0.02)


@pytest.mark.parametrize("count", [1, 30])
@pytest.mark.parametrize("right", [0, 1])
def test_marks_of_one_side_move_their_like_most_and_nothing_the_other_way(count, right):
    kind, examples = regions(1000)
    marked = examples.only(np.flatnonzero(kind == 3)[:count])._replace(right=np.full(count, right, "f4"))
    gains = (chances(marked, examples) - 0.5) * (2 * right - 1)
    assert gains[kind == 3].min() > gains[kind != 3].max() and gains[kind != 3].mean() > 0
    assert count > 1 or gains[kind != 3].mean() < 0.05


def test_only_regions_like_the_right_examples_gain():
    (kind, marked), (kinds, shown) = regions(2000), regions(500, seed=1)
    marked = marked._replace(logits=marked.logits - 6, right=(kind == 0).astype("f4"))
    strange = unit(np.random.default_rng(5).normal(size=(500, 64)))
    plain = fit(marked, Prior(SPREAD, 1))
    faded, low = plain.near(marked.looks[kind == 0]), np.full(500, -6, "f4")
    assert (plain(strange, low) > -4).mean() > 0.1 and (faded(strange, low) > -4).mean() < 0.01
    assert (faded(shown.looks, low)[kinds == 0] > 0).all()


def test_a_box_stands_for_the_region_that_fits_it_best():
    boxes = np.array([(0, 0, 10, 10), (0, 0, 10, 12), (20, 0, 30, 10), (40, 0, 50, 10), (60, 0, 70, 10)], "f4")
    verdicts = [("a", (0, 0, 10, 13), True), ("b", (20, 0, 30, 9), True), ("b", (40, 0, 50, 10), False)]
    judged = JudgedPhoto("", (), tuple(Verdict(*each) for each in [*verdicts, ("a", (90, 0, 99, 9), True)]), ("a",))
    first, second = ([each.tolist() for each in marks_of(100, boxes, judged, name)[1:4]] for name in "ab")
    assert first == [[101], [102], [103, 104]]
    assert second == [[102], [101, 103], [100]]


@pytest.mark.parametrize(
    ("caption", "subject", "others", "scored"),
    [
        ("Rex on a couch", "Rex", [], "word on couch"),
        ("a man without a HARD HAT", None, ["hard_hat"], "man"),
        ("two hard-hats near Rex", "hard_hat", ["Rex"], "two word near word"),
        ("my dog and a man", "my dog", [], "word and man"),
        ("a man near a bag with no logo on it", None, ["bag with no logo on it"], "man near word"),
        ("a man, Rex, and a couch", None, ["Rex"], None),
        ("a rex toy", None, [], "rex toy"),
        ("沙发上的旺财", "旺财", [], None),
    ],
)
def test_a_name_is_one_word_of_a_caption(caption, subject, others, scored):
    names = ConceptNames(["Rex", "hard_hat", "my dog", "bag with no logo on it", "旺财"])
    words = TaughtVocabulary(Names(["man", "couch", "toy", "dog", "hat", "bag"]), names)
    reading = read(caption, None, words, [span for span, _ in names.find(caption)])
    assert names.used(reading) == [subject] * bool(subject) + others
    taught = with_concepts(reading, names, lambda name: ("word", name))
    assert taught.subjects[0].taught == subject and scored in (None, taught.affirmed)
    assert taught.affirmed[slice(*taught.affirmed_span)] == taught.subjects[0].word
