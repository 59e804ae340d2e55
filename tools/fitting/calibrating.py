"""Fitting the curves from scores to probabilities."""

import math
from collections.abc import Sequence

import numpy as np
from sklearn.linear_model import LogisticRegression

from probe.evaluation.box_precision import TrueBoxes
from probe.recipes.context.offsets import WordOffsets
from probe.recipes.context.query import Query
from probe.recipes.context.scoring import Scoring
from probe.recipes.context.text.lexicon import Words
from probe.training.linear import compact
from store.records import Floats
from store.vectors import unit
from tools.fitting.supervised import CAPTIONED, Supervision
from tools.fitting.tasks import Task

_HITS, _MOST_HITS = 200, 4000
_LIKELY_PRECISION = 0.81
_MOST_CAUTION = 0.36

Asked = tuple[Sequence[Task], Sequence[Query]]


def word_offsets(supervision: Supervision, scoring: Scoring, truth: TrueBoxes, names: Asked) -> WordOffsets:
    """`names` has one task for each class. A common class is judged to a depth that can hold all its boxes."""
    scores: list[float] = []
    right: list[bool] = []
    classes: list[int] = []
    for number, (task, query) in enumerate(zip(*names, strict=True)):
        depth = int(np.clip(sum(map(len, truth[task.name].values())), _HITS, _MOST_HITS))
        found, verdicts = supervision.judged_hits(task, query, scoring, depth)
        scores += found.tolist()
        right += verdicts.tolist()
        classes += [number] * len(found)
    fitted = LogisticRegression(max_iter=500).fit(np.column_stack([scores, np.eye(len(names[0]))[classes]]), right)
    words = Words.join([query.word for query in names[1]])
    return WordOffsets(compact(unit(words.detector)), (fitted.coef_[0, 1:] / fitted.coef_[0, 0]).astype(np.float32))


def curve(supervision: Supervision, scoring: Scoring, asked: Asked) -> list[float]:
    """The slope and the intercept, on each task's first hits. Each group of tasks weighs the same."""
    features, right, weights, groups = [], [], [], [task.group for task in asked[0]]
    for task, query in zip(*asked, strict=True):
        scores, verdicts = supervision.judged_hits(task, query, scoring, _HITS)
        features.append(scores[:, None])
        right.append(verdicts)
        weights.append(np.full(len(scores), len(groups) / groups.count(task.group)))
    slope, intercept = cautious_fit(*map(np.concatenate, (features, right, weights)))
    by_captions = all(task.among is not None for task in asked[0])
    return [round(each, 4) for each in (slope, intercept - by_captions * math.log(CAPTIONED))]


def cautious_fit(features: Floats, right: np.ndarray, weights: np.ndarray) -> list[float]:
    """A logistic curve's slope and intercept, lowered a little where that makes four in five likely hits right."""
    fitted = LogisticRegression().fit(features, right, weights)
    logits = fitted.decision_function(features)
    for caution in np.linspace(0, _MOST_CAUTION, 13):
        likely = weights * (logits >= caution)
        if likely @ right >= _LIKELY_PRECISION * likely.sum():
            break
    return [*fitted.coef_[0].tolist(), float(fitted.intercept_[0] - caution)]
