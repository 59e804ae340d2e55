"""wordpatch words evaluate, list and ground."""

from dataclasses import asdict
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from service.cli.common import Device, DeviceOption, JsonOption, note, print_json, print_table, progress_bar, say
from service.cli.words_ground import LayerOption, SeedOption, ground
from store.errors import InvalidInputError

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


def register(app: typer.Typer) -> None:
    words = typer.Typer(help="Word benchmarks, and visual grounding of word vectors.", no_args_is_help=True)
    words.command()(evaluate)
    words.command("list")(list_benchmarks)
    words.command()(ground)
    app.add_typer(words, name="words")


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
    from probe.words import evaluation
    from probe.words.benchmarks import ColumnChoice, load_benchmarks
    from probe.words.relations import plot_profiles
    from probe.words.sources import open_source

    sets, skipped = load_benchmarks(benchmarks, ColumnChoice(score_column, class_column))
    if plot and not any(each.kind == "relations" for each in sets):
        raise InvalidInputError("--plot draws BLESS's relation profile. Add the benchmark bless-relations.")
    if plot and (plot.suffix.lower() not in (".png", ".svg", ".pdf") or not plot.parent.is_dir()):
        raise InvalidInputError(f"--plot needs a .png, .svg or .pdf file in a folder that exists, not {plot}.")
    for reason in skipped:
        note(f"Passed over: {reason}")
    options = evaluation.ScoringOptions(missing == Missing.MEAN, exact, clusterer.value, resamples, seed)
    with progress_bar() as progress:
        sources = [open_source(name, layer, device, progress) for name in [vectors, *(compare or [])]]
        scored = evaluation.evaluate(sources, sets, options, progress)
    profiles = [profile.summary(resamples, seed) for profile in scored.profiles]
    if as_json:
        results = [asdict(result) for result in scored.results]
        print_json({"results": results, "profiles": profiles, "skipped": skipped, "options": asdict(options)})
    else:
        _print_results(scored.results, len(sources), options.fill_missing)
        _print_profiles(profiles)
    if plot:
        if not any(profile["concepts"] for profile in profiles):
            raise InvalidInputError("There is nothing to plot: no concept is covered in all eight relations.")
        plot_profiles(scored.profiles, plot)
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
