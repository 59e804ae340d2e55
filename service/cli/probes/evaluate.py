"""wordpatch evaluate"""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from service.cli import common
from service.cli.common import CollectionOption, Device, DeviceOption, JsonOption, Runtime, RuntimeOption
from service.cli.options import checked_picture
from service.cli.probes.box_report import print_box_report
from service.cli.probes.train import print_recall
from store.errors import InvalidInputError
from store.wording import counted

if TYPE_CHECKING:
    from service.evaluation import EvaluationResult


def register(app: typer.Typer) -> None:
    app.command()(evaluate)


def evaluate(
    queries: Annotated[
        Path | None,
        typer.Argument(help="One JSON query a line, or with --boxes a table. Left out: the held-out pairs."),
    ] = None,
    collection: CollectionOption = common.DEFAULT_COLLECTION,
    boxes: Annotated[Path | None, typer.Option(help="COCO instances JSON: measure find against its boxes.")] = None,
    table: Annotated[
        Path | None, typer.Option("--queries", help="The same file, named as in find: a table of class and query.")
    ] = None,
    ks: Annotated[
        list[int] | None, typer.Option("-k", "--k", help="May be repeated (default: 1, 5, 10; boxes: 10, 100, 1000).")
    ] = None,
    context: Annotated[float, typer.Option(help="How much a caption counts, for queries that do not say.")] = 1,
    gallery: Annotated[str, typer.Option(help="targets (the queries' own regions) or collection.")] = "targets",
    pairs: Annotated[int, typer.Option(help="How many held-out pairs at most.")] = 1000,
    exact: Annotated[bool, typer.Option("--exact", help="With --gallery collection: scan every vector.")] = False,
    ranks: Annotated[Path | None, typer.Option(help="Write each query's ranks here, one JSON object a line.")] = None,
    min_probability: Annotated[float | None, typer.Option(help="With --boxes: the cut (default: 0.5).")] = None,
    look_closer: Annotated[bool, typer.Option("--look-closer", help="With --boxes: as in find.")] = False,
    include_seen: Annotated[
        bool, typer.Option("--include-seen", help="With --boxes: also score the photos that the search learned from.")
    ] = False,
    plot: Annotated[
        Path | None, typer.Option(callback=checked_picture, help="With --boxes: draw precision against recall here.")
    ] = None,
    sheet: Annotated[
        Path | None, typer.Option(callback=checked_picture, help="With --boxes: draw the worst misses here.")
    ] = None,
    device: DeviceOption = Device.AUTO,
    runtime: RuntimeOption = Runtime.AUTO,
    as_json: JsonOption = False,
) -> None:
    """Measure each class against people's boxes, or the recall of queries."""
    if table and queries:
        raise InvalidInputError("Give one file of queries, either as the argument or with --queries.")
    if boxes and ranks:
        raise InvalidInputError("--boxes has no ranks to write. --json prints its whole report.")
    if not boxes and (min_probability is not None or look_closer or include_seen or plot or sheet):
        raise InvalidInputError("--min-probability, --look-closer, --include-seen, --plot and --sheet need --boxes.")
    if plot and sheet and plot.resolve() == sheet.resolve():
        raise InvalidInputError("Give --plot and --sheet a file each.")
    from service import evaluation
    from service.engine import Engine
    from service.evaluation.queries_file import read_queries
    from service.pictures.sheet import save_sheet
    from service.validation import parse
    from store.outputs import require_free_file, write_file

    file, shared = table or queries, dict[str, Any](context=context) | ({"ks": ks} if ks else {})
    if boxes:
        shared |= {"look_closer": look_closer, "include_seen": include_seen}
        shared |= {} if min_probability is None else {"min_probability": min_probability}
        with Engine(collection, device.value, runtime.value) as engine, common.progress_bar() as progress:
            report = evaluation.evaluate_boxes(engine, boxes, progress, queries=file, **shared)
        if as_json:
            common.print_json(report.model_dump(mode="json"))
        else:
            print_box_report(report)
        for path, draw in ((plot, report.plot), (sheet, report.sheet)):
            if path:
                save_sheet(draw(), path)
        return
    if ranks:
        require_free_file(ranks)
    fields = {"queries": read_queries(file) if file else None, "gallery": gallery, "pairs": pairs, "exact": exact}
    request = parse(evaluation.EvaluationRequest, fields | shared)
    with Engine(collection, device.value, runtime.value) as engine, common.progress_bar() as progress:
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
        seen = counted(result.seen_in_training, "query is", "queries are")
        common.say(f"{seen} on photos that the search learned from, which flatters it.")
