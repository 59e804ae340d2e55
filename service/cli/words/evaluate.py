"""wordpatch words evaluate, wordpatch words list"""

from dataclasses import asdict
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from service.cli.common import Device, DeviceOption, JsonOption, note, print_json, print_table, progress_bar, say
from service.cli.words.options import LayerOption, SeedOption

if TYPE_CHECKING:
    from probe.words.evaluation import BenchmarkResult


class Missing(StrEnum):
    SKIP = "skip"
    MEAN = "mean"


class Clusterer(StrEnum):
    KMEANS = "kmeans"
    WARD = "ward"
    AVERAGE_COSINE = "average-cosine"
    COMPLETE_COSINE = "complete-cosine"
    AVERAGE_EUCLIDEAN = "average-euclidean"
    COMPLETE_EUCLIDEAN = "complete-euclidean"
    BEST = "best"


def evaluate(
    vectors: Annotated[
        str, typer.Argument(help="A GloVe, word2vec or fastText text file, a Hugging Face encoder, or a collection.")
    ],
    benchmarks: Annotated[
        list[str], typer.Argument(help="Files, folders, names from `words list`, or en, de or ar for a language's.")
    ],
    compare: Annotated[
        list[str] | None, typer.Option(metavar="VECTORS", help="More vectors, scored on the same items. Repeatable.")
    ] = None,
    score_column: Annotated[str | None, typer.Option(help="The scores' header, or column number from 1.")] = None,
    class_column: Annotated[str | None, typer.Option(help="The classes' header, or column number from 1.")] = None,
    missing: Annotated[Missing, typer.Option(help="Skip a missing word, or give it the mean vector.")] = Missing.SKIP,
    exact: Annotated[bool, typer.Option("--exact", help="Never look a word up in another letter case.")] = False,
    clusterer: Annotated[
        Clusterer, typer.Option(help="best is the customary best of the other six, which is optimistic.")
    ] = Clusterer.KMEANS,
    plot: Annotated[Path | None, typer.Option(metavar="FILE.png", help="Draw BLESS's relation profile.")] = None,
    resamples: Annotated[int, typer.Option(min=0, max=100_000, help="For the bootstrap intervals.")] = 1000,
    seed: SeedOption = 0,
    layer: LayerOption = None,
    device: DeviceOption = Device.AUTO,
    as_json: JsonOption = False,
) -> None:
    """Score word vectors on similarity and categorisation benchmarks."""
    from probe.words.benchmarks import ColumnChoice
    from probe.words.evaluation import ScoringOptions
    from service.operations.words.scoring import score_words

    compared = [vectors, *(compare or [])]
    options = ScoringOptions(missing == Missing.MEAN, exact, clusterer.value, resamples, seed)
    columns = ColumnChoice(score_column, class_column)
    with progress_bar() as progress:
        scores = score_words(
            compared, benchmarks, options, columns=columns, plot=plot, layer=layer, device=device, progress=progress
        )
    for reason in scores.skipped:
        note(f"Passed over: {reason}")
    if as_json:
        print_json(asdict(scores))
    else:
        _print_results(scores.results, len(compared), options.fill_missing)
        _print_profiles(scores.profiles)
    if plot:
        note(f"Wrote {plot}")


def list_benchmarks(as_json: JsonOption = False) -> None:
    """The benchmarks that can be fetched by name."""
    from probe.words.catalogue import by_name

    fields = ("name", "language", "measures", "size", "url", "sha256")
    entries = [{key: getattr(each, key) for key in fields} | {"size": int(each.size)} for each in by_name().values()]
    if as_json:
        print_json({"benchmarks": entries})
    else:
        print_table(fields[:4], ([entry[key] for key in fields[:4]] for entry in entries))


def _estimate(value: float | None, interval: tuple[float, float] | None, sign: str = "") -> str:
    if value is None:
        return "-"
    return f"{value:{sign}.3f}" + (f" ({interval[0]:.2f} to {interval[1]:.2f})" if interval else "")


def _print_results(results: list["BenchmarkResult"], compared: int, filled: bool) -> None:
    rows = []
    for place, result in enumerate(results):
        metric = f"purity, optimistic ({result.clusterer})" if result.optimistic else result.metric
        about = [result.benchmark, result.measures, metric, f"{result.covered}/{result.total}"]
        if place % compared:
            about = ["", "", metric if result.optimistic else "", ""]
        score = _estimate(result.score, result.interval)
        difference = _estimate(result.difference, result.difference_interval, "+") if place % compared else ""
        rows.append([*about, result.vectors, score, difference] if compared > 1 else [*about, score])
    scores = ["vectors", "score (95%)", "against the first"] if compared > 1 else ["score (95%)"]
    print_table(["benchmark", "measures", "metric", "covered", *scores], rows)
    if any(result.covered < result.total for result in results):
        which = "that all the vectors cover" if compared > 1 else "covered"
        say("\nMissing words were given the mean vector." if filled else f"\nScores are on the items {which}.")
    if any(result.score is None for result in results):
        say("A dash means that too few items are covered, or that their scores are all equal.")
    if any(result.optimistic for result in results):
        say("The best of six clusterers is chosen by the gold classes, so its purity is optimistic.")


def _print_profiles(profiles: list[dict[str, Any]]) -> None:
    for profile in profiles:
        say(
            f"\nRelation profile of {profile['vectors']} on {profile['benchmark']}: {profile['covered']}/"
            f"{profile['total']} pairs covered, and {profile['concepts']} concepts with all eight relations."
        )
        if rows := [[name, _estimate(z["mean"], z["interval"], "+")] for name, z in profile["relations"].items()]:
            print_table(["relation", "mean z-score (95%)"], rows)
