import numpy as np
import pytest
import torch

from probe.recipes.context.offsets import WordOffsets
from probe.recipes.context.text.lexicon import Words
from probe.retrieval.calibration import Calibration
from probe.training.fitting import Schedule
from tools.fitting.calibrating import cautious_fit
from tools.fitting.networks import train_classifier, train_network
from tools.fitting.thingness import Dictionary

SENSES = """\
gizmo%1:06:00:: 1 1 8
gizmo%1:04:00:: 2 2 0
stop%2:38:00:: 3 1 40
stopping%1:06:00:: 4 1 0
dusk%1:28:00:: 5 1 2
dusk%2:30:00:: 6 1 0
"""


def test_a_word_is_a_thing_by_the_use_of_its_senses(tmp_path):
    (tmp_path / "index.sense").write_text(SENSES)
    known = Dictionary.read(tmp_path / "index.sense")
    shares = {word: round(known.thing_share(word), 2) for word in ("gizmo", "gizmos", "stopping", "dusk", "unknown")}
    assert shares == {"gizmo": 0.95, "gizmos": 0.95, "stopping": 0.02, "dusk": 0, "unknown": 0}
    assert [word for word in shares if known.names_a_setting(word)] == ["dusk"]


def test_the_curve_is_lowered_only_where_too_few_likely_hits_are_right():
    rng = np.random.default_rng(0)

    def fitted(spread):
        scores = rng.normal(0, spread, 50_000)
        right = rng.random(len(scores)) < Calibration(1, 0)(scores)
        curve = Calibration(*cautious_fit(scores[:, None], right, np.ones(len(scores))))
        return curve.intercept, right[curve(scores) >= 0.5].mean()

    assert abs(fitted(5)[0]) < 0.05
    intercept, precision = fitted(2)
    assert -0.4 < intercept < -0.1
    assert precision >= 0.8


def test_a_word_takes_the_offset_of_the_class_that_it_is_like():
    offsets = WordOffsets(np.eye(3, dtype="f4")[:2], np.array([2, -1], "f4"))
    vectors = ([3, 1, 0], [0, 1, 0], [0.5, 0, 0.75**0.5], [0.1, 0.1, 1])
    found = offsets(Words(None, np.array(vectors, "f4"), np.ones(4, "f4")))
    assert found == pytest.approx([2, -1, 1, 0], abs=1e-5)


def test_a_network_never_falls_with_a_rising_feature():
    features = np.random.default_rng(0).normal(size=(2000, 2)).astype("f4")
    targets = torch.tensor(np.abs(features).sum(axis=1))

    def loss(outputs, batch):
        return (outputs - targets[batch]).square().mean()

    network = train_network(features, loss, 8, Schedule(128, 0.05, steps=300), rising=[0])
    along_first, along_second = (network(np.outer(axis, np.linspace(-2, 2, 21))) for axis in np.eye(2))
    assert np.diff(along_first).min() >= -1e-6
    assert along_first[-1] > along_first[0] + 0.5
    assert along_second[10] < min(along_second[0], along_second[-1]) - 1


def test_a_feature_whose_level_differs_between_groups_is_still_trusted():
    rng = np.random.default_rng(0)
    groups, merit = rng.integers(0, 20, 8000), rng.normal(size=8000)
    feature = (merit + rng.normal(0, 2, 20)[groups]).astype("f4")[:, None]
    right = rng.random(8000) < Calibration(2, 0)(merit)
    pooled, grouped = (train_classifier(feature, right, np.ones(8000), 0, 400, by).linear[0] for by in (None, groups))
    assert 0 < 2 * pooled < grouped
