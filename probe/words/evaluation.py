"""Scoring several sets of vectors on the same items."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from probe.words import scores
from probe.words.benchmarks import Benchmark
from probe.words.relations import Profile, z_scores
from probe.words.scores import CLUSTERERS, Doubles, Estimate
from probe.words.sources import Lookup, VectorSource
from store.errors import InvalidInputError
from store.progress import Progress, silent


@dataclass(frozen=True)
class ScoringOptions:
    """`fill_missing` gives missing words the mean vector. The clusterer `best` picks among all by the gold classes."""

    fill_missing: bool = False
    exact: bool = False
    clusterer: str = "kmeans"
    resamples: int = 1000
    seed: int = 0


@dataclass(frozen=True)
class BenchmarkResult:
    """Of `total` items, all the compared vectors have `covered`, these have `covered_alone`, and `scored` were used.

    `score` is None where too few are covered. `difference` is from the first vectors compared.
    """

    vectors: str
    benchmark: str
    measures: str
    metric: str
    score: float | None
    interval: tuple[float, float] | None
    covered: int
    covered_alone: int
    scored: int
    total: int
    clusterer: str | None
    optimistic: bool
    difference: float | None
    difference_interval: tuple[float, float] | None


@dataclass
class Evaluation:
    results: list[BenchmarkResult] = field(default_factory=list)
    profiles: list[Profile] = field(default_factory=list)


def evaluate(
    sources: Sequence[VectorSource],
    benchmarks: Sequence[Benchmark],
    options: ScoringOptions | None = None,
    progress: Progress = silent,
) -> Evaluation:
    """Each source is read once, for all the benchmarks."""
    options = options or ScoringOptions()
    words = set[str]().union(*(benchmark.words for benchmark in benchmarks))
    lookups = []
    for done, source in enumerate(sources):
        progress("Reading vectors", done, len(sources))
        lookups.append(source.look_up(words, options.exact, options.fill_missing))
        if options.fill_missing and lookups[-1].mean is None:
            raise InvalidInputError(f"{source.name} knows none of the words, so it has no mean vector for them.")
    evaluation = Evaluation()
    for done, benchmark in enumerate(benchmarks):
        progress("Scoring", done, len(benchmarks))
        _compare(evaluation, [source.name for source in sources], lookups, benchmark, options)
    return evaluation


def _compare(
    into: Evaluation, names: list[str], lookups: list[Lookup], benchmark: Benchmark, options: ScoringOptions
) -> None:
    has = np.array([[all(word in each.vectors for word in item) for item in benchmark.items] for each in lookups])
    covered, total = int(has.all(axis=0).sum()), len(benchmark.items)
    # Sorted, so that neither the clusters nor the resamples depend on the file's order.
    used = np.flatnonzero(has.all(axis=0) | options.fill_missing)
    rows = sorted(used, key=lambda row: (benchmark.items[row], benchmark.gold[row]))
    items, gold = [benchmark.items[row] for row in rows], [benchmark.gold[row] for row in rows]
    first = None
    for place, (name, lookup) in enumerate(zip(names, lookups, strict=True)):
        if benchmark.kind == "relations":
            profile = z_scores([item[0] for item in items], gold, _cosines(lookup, items))
            into.profiles.append(Profile(name, benchmark.name, profile, covered, total))
            continue
        if benchmark.kind == "pairs":
            clusterer = None
            estimate = scores.spearman(_cosines(lookup, items), np.array(gold), options.resamples, options.seed)
        else:
            estimate, clusterer = _purity(lookup, [item[0] for item in items], gold, options)
        first = first if place else estimate
        difference = estimate - first if place and estimate and first else None
        into.results.append(
            BenchmarkResult(
                vectors=name,
                benchmark=benchmark.name,
                measures=benchmark.measures,
                metric="spearman" if benchmark.kind == "pairs" else "purity",
                score=estimate.value if estimate else None,
                interval=estimate.interval if estimate else None,
                covered=covered,
                covered_alone=int(has[place].sum()),
                scored=len(items),
                total=total,
                clusterer=clusterer,
                optimistic=clusterer is not None and options.clusterer == "best",
                difference=difference.value if difference else None,
                difference_interval=difference.interval if difference else None,
            )
        )


def _cosines(lookup: Lookup, pairs: Sequence[tuple[str, ...]]) -> Doubles:
    units = {word: _unit(lookup, word) for word in {word for pair in pairs for word in pair}}
    # Rounded, so that pairs of equal words tie whatever the arithmetic's noise.
    return np.array([units[left] @ units[right] for left, right in pairs]).round(12)


def _unit(lookup: Lookup, word: str) -> Doubles:
    return scores.unit(np.asarray(lookup.vectors.get(word, lookup.mean)))


def _purity(
    lookup: Lookup, words: Sequence[str], classes: Sequence[object], options: ScoringOptions
) -> tuple[Estimate | None, str | None]:
    """There are as many clusters as classes among the words, which is no test unless some words share a class."""
    count = len(set(classes))
    if not 1 < count < len(words):
        return None, None
    units = np.stack([_unit(lookup, word) for word in words])
    names = CLUSTERERS if options.clusterer == "best" else (options.clusterer,)
    hits = {name: scores.in_majority(scores.cluster(units, count, name, options.seed), classes) for name in names}
    best = max(names, key=lambda name: int(hits[name].sum()))
    return scores.mean(hits[best], options.resamples, options.seed), best
