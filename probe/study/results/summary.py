"""From each run's ranks to a collection's scores."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from statistics import fmean

import numpy as np

from probe.encoders.specs import parse_spec
from probe.evaluation.recall import recall_at
from probe.study.design.adjectives import has_adjective
from probe.study.design.conditions import Condition
from probe.study.design.splits import TESTS, Dataset, Split
from probe.study.design.trials import CANDIDATES, Trials
from probe.study.results.metrics import Score, chance, matched_recall
from probe.study.results.published import published
from probe.study.running.measuring import RunsByCondition
from probe.study.running.runs import Run

KS = (1, 5)
PICKS = "unseen pick"


@dataclass(frozen=True)
class ConditionScores:
    """`scores` has keys such as "unseen IR@1". `own_tower` marks the text tower of the collection's own detector."""

    name: str
    kind: str
    encoder: str
    loss: str
    masking: float
    scores: dict[str, Score]
    published: dict[str, str]
    grounded: bool = False
    own_tower: bool = False
    coverage: float = 1.0
    training: list[dict[str, float]] = field(default_factory=list)


@dataclass(frozen=True)
class AdjectiveScores:
    """IR@1 of the first encoder in one test's whole gallery. `matched` is each side's size in each split."""

    with_adjective: Score
    without: Score
    matched: list[int]


@dataclass(frozen=True)
class CollectionScores:
    """One collection. `sizes` has each part's pairs in each split; a test's pairs are also its gallery."""

    name: str
    space: str
    photos: int
    pairs: int
    categories: int
    unseen_categories: list[list[str]]
    sizes: dict[str, list[int]]
    rows: list[ConditionScores]
    adjectives: dict[str, AdjectiveScores]

    def of_kind(self, *kinds: str) -> list[ConditionScores]:
        return [row for kind in kinds for row in self.rows if row.kind == kind]

    @property
    def first(self) -> ConditionScores:
        return self.of_kind("encoder")[0]


def summarise(dataset: Dataset, measured: RunsByCondition, adjectives: bool) -> CollectionScores:
    random = Condition("Random", "random", "", "")
    expected = _across([_chance(dataset, split) for split in dataset.splits])
    rows = [ConditionScores(**vars(random), scores=expected, published=published(random))]
    rows += [_row(dataset, condition, runs) for condition, runs in measured.items()]
    first = next(iter(measured.values()))
    return CollectionScores(
        name=dataset.name,
        space=str(dataset.collection.space),
        photos=len({pair.photo.id for pair in dataset.pairs}),
        pairs=len(dataset.pairs),
        categories=len({pair.category for pair in dataset.pairs}),
        unseen_categories=[sorted(split.unseen_categories) for split in dataset.splits],
        sizes={part: [len(split.rows[part]) for split in dataset.splits] for part in dataset.splits[0].rows},
        rows=rows,
        adjectives={test: _adjectives(dataset, first, test) for test in TESTS} if adjectives else {},
    )


def _row(dataset: Dataset, condition: Condition, runs: Sequence[Run]) -> ConditionScores:
    facts = ("validation", "steps", "best_step", "converged", "batch_size")
    return ConditionScores(
        **vars(condition),
        scores=_across([_scores(run, split) for run, split in zip(runs, dataset.splits, strict=True)]),
        published=published(condition),
        grounded=runs[0].grounded,
        own_tower=parse_spec(condition.encoder)[1] == dataset.collection.space.weights,
        coverage=runs[0].coverage,
        training=[{fact: getattr(run, fact) for fact in facts} for run in runs],
    )


def _across(splits: list[dict[str, float]]) -> dict[str, Score]:
    return {key: Score.of([split[key] for split in splits]) for key in splits[0]}


def _scores(run: Run, split: Split) -> dict[str, float]:
    scores = {
        f"{test} {measure}@{k}": 100 * share
        for test in TESTS
        for measure, ranks in (("IR", run.instance), ("CR", run.category))
        for k, share in recall_at(np.array(ranks[test]), KS).items()
    }
    return scores | {PICKS: 100 * float(np.mean(Trials.draw(len(run.picks), split.seed).targets == run.picks))}


def _chance(dataset: Dataset, split: Split) -> dict[str, float]:
    scores: dict[str, float] = {}
    for test in TESTS:
        gallery = len(split.rows[test])
        sizes = list(Counter(dataset.pairs[row].category for row in split.rows[test]).values())
        scores |= {f"{test} IR@{k}": chance(gallery, 1, k) for k in KS}
        scores |= {f"{test} CR@{k}": fmean([chance(gallery, size, k) for size in sizes], sizes) for k in KS}
    return scores | {PICKS: 100 / min(CANDIDATES, len(split.rows["unseen"]))}


def _adjectives(dataset: Dataset, runs: Sequence[Run], test: str) -> AdjectiveScores:
    found = []
    for run, split in zip(runs, dataset.splits, strict=True):
        pairs = [dataset.pairs[row] for row in split.rows[test]]
        hits, marked = [place == 1 for place in run.instance[test]], [has_adjective(pair.mention) for pair in pairs]
        found.append(matched_recall(hits, [pair.category for pair in pairs], marked))
    with_adjective, without, matched = zip(*found, strict=True)
    return AdjectiveScores(Score.of(with_adjective), Score.of(without), list(matched))
