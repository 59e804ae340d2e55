"""What makes the comparisons fair: splits, the control, masking, adjectives and the choice of rivals."""

from collections import defaultdict
from itertools import combinations

import numpy as np
import pytest

from probe.data.pairs import Pair
from probe.encoders.windows import MentionWindow
from probe.study.design import splits
from probe.study.design.adjectives import has_adjective
from probe.study.design.conditions import Condition, plan
from probe.study.design.config import StudyConfig
from probe.study.design.control import permuted_pairs
from probe.study.design.splits import Dataset, make_split
from probe.study.results.findings import judge_findings
from probe.study.results.metrics import FAILED, HELD, NOT_RUN, WITHIN_SPREAD, Score
from probe.study.results.published import published
from probe.study.results.summary import CollectionScores, ConditionScores
from probe.study.running.encodings import masked
from probe.text.mentions import Mention, unbracket
from store import Collection, StoredPhoto


@pytest.fixture(scope="module")
def pairs():
    """600 photos with three of 80 categories each. Some captions recur, in another case."""
    rng, made = np.random.default_rng(0), []
    for number in range(600):
        photo = StoredPhoto("photos", f"{number}.jpg", 9, 9, id=3 * number, labels=("",) * 3)
        caption = f"photo {number}" if number < 500 else f"Photo {number - 500} ."
        made += [Pair(Mention.alone(caption), f"c{n}", photo, 0, np.zeros(1)) for n in rng.choice(80, 3, replace=False)]
    return made


@pytest.mark.parametrize("seed", range(3))
def test_the_parts_share_no_photo_caption_or_unseen_category(pairs, seed):
    split = make_split(pairs, seed, 1 / 8)
    rows = split.rows
    for one, other in combinations([rows["train"], rows["validation"], rows["seen"] + rows["unseen"]], 2):
        for key in (lambda pair: pair.photo.path, lambda pair: pair.mention.caption.split()[1]):
            assert not {key(pairs[row]) for row in one} & {key(pairs[row]) for row in other}
    assert len(split.unseen_categories) == 10
    assert split.unseen_categories != make_split(pairs, seed + 1, 1 / 8).unseen_categories
    for part, numbers in rows.items():
        assert {pairs[row].category in split.unseen_categories for row in numbers} == {part == "unseen"}


def test_sizes_scale_down_to_shares_and_up_to_the_methods(pairs, monkeypatch):
    parts = list(make_split(pairs, 0, 1 / 8).part_of_photo.values())
    assert [parts.count(part) for part in ("test", "validation", "train")] == [180, 60, 360]
    monkeypatch.setattr(splits, "METHOD_SIZES", {"validation": 70, "seen": 70, "unseen": 10})
    split = make_split(pairs, 0, 1 / 8)
    assert [len(split.rows[part]) for part in ("validation", "seen", "unseen")] == [70, 70, 10]
    assert list(split.part_of_photo.values()).count("train") > 500


def test_the_control_uses_one_permutation_and_real_regions_of_the_same_part(toy_template):
    with Collection(toy_template) as collection:
        dataset = Dataset.load("toy", collection, [0], 0.25)
        (split,) = dataset.splits
        permuted, instead = permuted_pairs(dataset, split), defaultdict(set)
        for row in (row for rows in split.rows.values() for row in rows):
            true, false = dataset.pairs[row], permuted[row]
            instead[true.category].add(collection.patch(false.patch_id).label)
            assert false.mention == true.mention
            assert (false.feature == collection.regions(false.photo).features[false.patch_id - false.photo.id]).all()
            assert split.part_of_photo[false.photo.identity] == split.part_of_photo[true.photo.identity]
    assert all(len(found) == 1 and category not in found for category, found in instead.items())
    assert set.union(*instead.values()) == set(instead)


def test_masking_spares_the_word_and_the_ends_and_grows_with_the_level():
    window = MentionWindow(tuple(range(1, 1003)), text=range(1, 1001), word=range(5, 7), tokens=())
    none, some, more, every = (
        np.array(masked(window, level, 0, np.random.default_rng(0)).ids) == 0 for level in (0, 0.3, 0.6, 1)
    )
    assert not none.any() and np.flatnonzero(~every).tolist() == [0, 5, 6, 1001]
    assert some.mean() == pytest.approx(0.3, abs=0.05) and more[some].all()


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("A red [bus] on a street", True),
        ("A RED [BUS].", True),
        ("a young tennis [player] swings", True),
        ("a young [man] stands outside", True),
        ("a large [hot dog] on a plate", True),
        ("a [hot dog] on a plate", False),
        ("a young [tennis] player swings", False),
        ("A red bus on a [street]", False),
        ("several [people] on a beach", False),
        ("[Dogs] are small", False),
    ],
)
def test_an_adjective_is_attached_to_the_head_of_its_phrase(text, expected):
    pytest.importorskip("textblob")
    assert has_adjective(unbracket(text)) is expected


def test_vectors_from_a_file_are_never_masked_and_names_stay_apart():
    config = StudyConfig(encoders=["static:a/v.txt", "static:b/v.txt"], losses=[])
    assert [row.name for row in plan(config, True)] == ["v.txt", "Control", "v.txt, fixed schedule", "v.txt (2)"]


def test_published_figures_go_only_with_the_papers_own_models():
    assert published(Condition("", "encoder", "albert/albert-base-v2")) == {"unseen": "8.7 / 28.8 / 84.4"}
    assert published(Condition("", "loss", "bert-base-uncased", "mse")) == {"unseen": "3.0 / 12.1 / 57.5"}
    assert published(Condition("", "loss", "roberta-base", "mse")) == {}
    assert published(Condition("", "alone", "bert-base-uncased")) == {}


def row(name, kind, recalls, validation=0.5, **fields):
    scores = dict.fromkeys(("unseen IR@1", "seen IR@1"), Score.of(recalls))
    return ConditionScores(name, kind, name, "", 0, scores, {}, training=[{"validation": validation}], **fields)


@pytest.mark.parametrize(("control", "control_verdict"), [([0, 2, 1], HELD), ([9, 9, 10], FAILED)])
def test_findings_follow_from_the_rows(control, control_verdict):
    rows = [
        row("Random", "random", [1, 1, 1]),
        row("first", "encoder", [20, 30, 40]),
        row("Control", "control", control),
        row("alone", "alone", [15, 25, 34]),
        row("mse", "loss", [5, 15, 24]),
        row("triplet", "loss", [22, 32, 42]),
        row("static:tiny", "encoder", [90, 90, 90], 0.9, coverage=0.5),
        row("best on validation", "encoder", [25, 35, 45], 0.6),
        row("best on test", "encoder", [70, 70, 70], 0.4),
        row("tower", "encoder", [27, 33, 46], grounded=True),
    ]
    findings = judge_findings(CollectionScores("", "", 0, 0, 0, [], {}, rows, {}))
    expected = [HELD, NOT_RUN, NOT_RUN, FAILED, WITHIN_SPREAD, control_verdict]
    assert [finding.verdicts["unseen"] for finding in findings] == expected
    assert [one.name for one in findings[4].comparisons] == ["tower minus best on validation"]
