"""Scoring word vectors on benchmarks."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from probe.words.benchmarks import ColumnChoice, load_benchmarks
from probe.words.evaluation import BenchmarkResult, ScoringOptions, evaluate
from probe.words.relations import plot_profiles
from probe.words.sources import open_source
from store.errors import InvalidInputError
from store.outputs import require_free_file
from store.progress import Progress, silent


@dataclass(frozen=True)
class WordScores:
    """`skipped` says why each other file of a folder of benchmarks was passed over."""

    results: list[BenchmarkResult]
    profiles: list[dict[str, Any]]
    skipped: list[str]
    options: ScoringOptions


def score_words(
    vectors: Sequence[str],
    benchmarks: Sequence[str],
    options: ScoringOptions,
    *,
    columns: ColumnChoice | None = None,
    plot: Path | None = None,
    layer: int | None = None,
    device: str = "auto",
    progress: Progress = silent,
) -> WordScores:
    """Each of `vectors` is a file, an encoder or a collection. `plot` is the file for BLESS's relation profile."""
    sets, skipped = load_benchmarks(benchmarks, columns)
    if plot and not any(each.kind == "relations" for each in sets):
        raise InvalidInputError("--plot draws BLESS's relation profile. Add the benchmark bless-relations.")
    if plot and (plot.suffix.lower() not in (".png", ".svg", ".pdf") or not plot.parent.is_dir()):
        raise InvalidInputError(f"--plot needs a .png, .svg or .pdf file in a folder that exists, not {plot}.")
    if plot:
        require_free_file(plot)
    scored = evaluate([open_source(name, layer, device, progress) for name in vectors], sets, options, progress)
    profiles = [profile.summary(options.resamples, options.seed) for profile in scored.profiles]
    if plot:
        if not any(profile["concepts"] for profile in profiles):
            raise InvalidInputError("There is nothing to plot: no concept is covered in all eight relations.")
        plot_profiles(scored.profiles, plot)
    return WordScores(scored.results, profiles, skipped, options)
