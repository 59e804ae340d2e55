"""wordpatch evaluate"""

from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from service.cli import common
from service.cli.common import CollectionOption, Device, DeviceOption, JsonOption, Runtime, RuntimeOption
from service.cli.probes.train import print_recall
from store.errors import InvalidInputError

if TYPE_CHECKING:
    from probe.evaluation.box_precision import BoxScores
    from service.evaluation import EvaluationResult


def register(app: typer.Typer) -> None:
    app.command()(evaluate)


def evaluate(
    queries: Annotated[Path | None, typer.Argument(help="One JSON query a line. Left out: the held-out pairs.")] = None,
    collection: CollectionOption = common.DEFAULT_COLLECTION,
    ks: Annotated[list[int] | None, typer.Option("-k", "--k", help="May be repeated (default: 1, 5, 10).")] = None,
    gallery: Annotated[str, typer.Option(help="targets (the queries' own regions) or collection.")] = "targets",
    pairs: Annotated[int, typer.Option(help="How many held-out pairs at most.")] = 1000,
    exact: Annotated[bool, typer.Option("--exact", help="With --gallery collection: scan every vector.")] = False,
    boxes: Annotated[Path | None, typer.Option(help="COCO instances JSON: measure search against its boxes.")] = None,
    ranks: Annotated[Path | None, typer.Option(help="Write each query's ranks here, one JSON object a line.")] = None,
    device: DeviceOption = Device.AUTO,
    runtime: RuntimeOption = Runtime.AUTO,
    as_json: JsonOption = False,
) -> None:
    """Measure recall, or precision against people's boxes."""
    from service import evaluation
    from service.engine import Engine
    from service.evaluation.queries_file import read_queries
    from service.validation import parse
    from store.outputs import require_free_file, write_file

    if boxes and (queries or ranks):
        raise InvalidInputError("--boxes makes its own queries, so it takes neither a queries file nor --ranks.")
    if ranks:
        require_free_file(ranks)
    fields = {"queries": read_queries(queries) if queries else None, "gallery": gallery, "pairs": pairs, "exact": exact}
    request = parse(evaluation.EvaluationRequest, fields | ({"ks": ks} if ks else {}))
    with Engine(collection, device.value, runtime.value) as engine:
        if boxes:
            with common.progress_bar() as progress:
                scores = evaluation.evaluate_boxes(engine, boxes, progress)
            _report_boxes(scores, as_json)
            return
        with common.progress_bar() as progress:
            result, outcomes = evaluation.evaluate(engine, request, progress)
    _report_recall(result, as_json)
    if ranks:
        write_file(ranks, (f"{outcome.model_dump_json()}\n".encode() for outcome in outcomes))


def _report_recall(result: "EvaluationResult", as_json: bool) -> None:
    if as_json:
        common.print_json(result.model_dump(mode="json"))
        return
    print_recall(result.model_dump())
    search = "exact" if result.exact else "approximate"
    common.say(f"{result.queries:,} queries, {search} search; {result.unanswerable:,} unanswerable, counted as misses.")
    for outcome in result.unanswered:
        place = f"Line {outcome.line}" if outcome.line else f"Query {outcome.query + 1}"
        common.say(f"  {place}: {outcome.problem}")
    if result.seen_in_training:
        common.say(f"{result.seen_in_training:,} queries are on photos that the probe learned from, which flatters it.")


def _report_boxes(scores: "BoxScores", as_json: bool) -> None:
    if as_json:
        common.print_json(asdict(scores) | {"exact": True})
        return
    shares = [f"{share:.1%}" for share in (scores.precision_at_10, scores.own_at_1, scores.own_at_5)]
    common.print_table(("P@10", "own@1", "own@5"), [shares])
    common.say(
        f"{scores.queries:,} queries in {scores.classes} classes; exact search of {scores.photos:,} held-out photos.\n"
    )
    common.print_table(
        list(scores.figures), [["-" if share is None else f"{share:.1%}" for share in scores.figures.values()]]
    )
    common.say(f"Exact search of {scores.suite_photos:,} photos that the probe never saw. A dash means no such query.")
    for note in scores.notes:
        common.say(note)
