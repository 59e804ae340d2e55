"""Each expected value is worked out in its comment."""

from itertools import combinations

import numpy as np
import pytest
import torch

from probe.study.design.trials import Trials
from probe.study.results.findings import combined
from probe.study.results.metrics import FAILED, HELD, NOT_RUN, WITHIN_SPREAD, Score, chance, matched_recall, verdict
from probe.training.losses import LOSSES
from probe.training.lstm import LstmProbe, TokenSequences


def test_a_score_has_the_sample_deviation_of_the_splits_that_gave_one():
    score = Score.of([2.0, None, 4.0, 9.0])  # Mean 5; squares 9 + 1 + 16 over 2.
    assert (score.mean, score.deviation) == (5, pytest.approx(13**0.5))
    assert [f"{score}", f"{score:+}", f"{Score.of([3.0])}", f"{Score.of([None])}"] == [
        "5.0 ± 3.6",
        "+5.0 ± 3.6",
        "3.0",
        "–",
    ]


def test_pairing_finds_a_small_steady_gain_under_a_wide_spread():
    difference = Score.of([11.0, 32.0, 53.0, None]) - Score.of([10.0, 31.0, 52.0, 70.0])
    assert (difference.splits, verdict(difference)) == ([1, 1, 1, None], HELD)


@pytest.mark.parametrize(
    ("mean", "expected"), [(1.25, HELD), (1.24, WITHIN_SPREAD), (-1.24, WITHIN_SPREAD), (-1.25, FAILED)]
)
def test_the_verdict_turns_at_the_t_interval(mean, expected):
    # The deviation is 1, so the margin is 2.776 / sqrt(5) = 1.2417.
    assert verdict(Score.of([mean + step for step in (-1, -1, 0, 1, 1)])) == expected


def test_no_verdict_from_one_split_and_none_from_equal_scores():
    assert (verdict(Score.of([40.0])), verdict(Score.of([0.0, 0.0]))) == (NOT_RUN, WITHIN_SPREAD)


def test_a_finding_is_as_weak_as_its_weakest_comparison():
    cases = ([HELD, HELD], [HELD, WITHIN_SPREAD], [HELD, WITHIN_SPREAD, FAILED], [])
    assert [combined(case) for case in cases] == [HELD, WITHIN_SPREAD, FAILED, NOT_RUN]


def test_chance_equals_a_count_of_every_draw():
    draws = list(combinations(range(7), 3))
    assert chance(7, 2, 3) == pytest.approx(100 * sum(min(draw) < 2 for draw in draws) / len(draws))
    assert (chance(1000, 1, 5), chance(3, 1, 5)) == (pytest.approx(0.5), 100)


def test_matching_removes_the_credit_for_an_easy_category():
    # Kites are always found and mostly have an adjective: 75% against 25% before matching.
    categories = ["kite"] * 4 + ["man"] * 4
    marked = [True, True, True, False, True, False, False, False]
    assert matched_recall([True] * 4 + [False] * 4, categories, marked) == (50, 50, 2)


def test_a_category_weighs_as_much_as_its_smaller_side():
    # Cats weigh 2 (1/2 against 0), dogs 1 (1 against 1/2), the bus nothing: 2/3 against 1/6.
    categories = ["cat"] * 4 + ["dog"] * 3 + ["bus"]
    marked = [True, True, False, False, True, False, False, True]
    hits = [True, False, False, False, True, True, False, True]
    assert matched_recall(hits, categories, marked) == pytest.approx((200 / 3, 100 / 6, 3))
    assert matched_recall([True], ["bus"], [True]) == (None, None, 0)


@pytest.mark.parametrize(
    ("loss", "expected"),
    [
        ("infonce", (np.log(1 + np.exp(-2)) + np.log(1 + np.exp(-1))) / 2),  # Dot products: 2, 0 and 3, 4.
        ("mse", (1 + 0 + 9 + 9) / 4),
        ("cosine", -(1 + 0.8) / 2),
    ],
)
def test_losses(loss, expected):
    assert LOSSES[loss](torch.tensor([[2.0, 0], [3, 4]]), torch.eye(2)).item() == pytest.approx(expected)


def test_the_triplet_loss_counts_only_negatives_within_the_margin():
    # Cosines, own first: 1 and 0 cost nothing; 0.6 and 0.8 cost 0.2 + 0.2.
    assert LOSSES["triplet"](torch.tensor([[2.0, 0], [4, 3]]), torch.eye(2)).item() == pytest.approx(0.2)


def test_the_fast_path_has_the_lstms_outputs_and_gradients():
    rng, model = np.random.default_rng(0), LstmProbe(6, 5, units=4)
    sequences = [rng.normal(size=(length, 6)).astype("f4") for length in (1, 3, 2, 1, 4)]
    batch = [4, 0, 2, 1]
    outputs = [TokenSequences(sequences).predict(model, torch.tensor(batch)), model([sequences[row] for row in batch])]
    torch.testing.assert_close(*outputs)
    torch.testing.assert_close(*(torch.autograd.grad(one.square().sum(), list(model.parameters())) for one in outputs))


@pytest.mark.parametrize(("gallery", "shown"), [(250, 100), (7, 7)])
def test_a_trial_shows_its_target_once_at_no_telling_place(gallery, shown):
    trials = Trials.draw(gallery, seed=1)
    assert sorted(trials.targets) == list(range(gallery))
    assert {len(set(row)) for row in trials.candidates.tolist()} == {shown}
    rows, places = np.nonzero(trials.candidates == trials.targets[:, None])
    assert rows.tolist() == list(range(gallery))
    assert len(set(places)) > shown / 3


def test_a_model_picks_the_best_of_the_candidates_only():
    trials = Trials(targets=np.array([2, 0]), candidates=np.array([[1, 2], [2, 0]]))
    queries = np.array([[1, 0, 2], [0, 0, 0], [9, 1, 5]], "f4")
    assert trials.picks(queries, np.eye(3, dtype="f4")).tolist() == [2, 2]
