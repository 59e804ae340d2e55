"""wordpatch find"""

import json
import sys
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from service.cli import common
from service.cli.common import CollectionOption, Device, DeviceOption, JsonOption, Runtime, RuntimeOption
from service.cli.options import SheetOption, as_fields, options_of
from service.cli.queries.search import box_text, place_text
from service.datasets.queries import FindQuery
from service.search.wording import sureness
from service.validation import parse
from store.errors import InvalidInputError
from store.wording import counted

if TYPE_CHECKING:
    from service.datasets.destination import Saved
    from service.datasets.found import Found

_LISTED = 20
_OF_ONE_QUERY = ("name", "word", "occurrence", "right")


def register(app: typer.Typer) -> None:
    app.command()(find)


@options_of(FindQuery)
def find(
    caption: Annotated[str | None, typer.Argument(help='The query, such as "a [dog] on a couch".')] = None,
    collection: CollectionOption = common.DEFAULT_COLLECTION,
    queries: Annotated[Path | None, typer.Option(help="In its place, a table with the columns class, query.")] = None,
    set_name: Annotated[str | None, typer.Option("--set", help="Or a set of concepts, each of them a class.")] = None,
    finished: Annotated[bool, typer.Option("--finished", help="Only the photos that a review has finished.")] = False,
    out: Annotated[Path | None, typer.Option("--out", "-o", help="A new file, folder or .zip for the set.")] = None,
    format: Annotated[
        str | None, typer.Option(help="coco, coco-folder, yolo, crops or csv. Default: by --out's ending.")
    ] = None,
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace the file --out. Never a folder.")] = False,
    masks: Annotated[
        bool,
        typer.Option("--masks", help="Also outline each match: COCO and YOLO get polygons, and crops are cut out."),
    ] = False,
    *,
    sheet: SheetOption = None,
    device: DeviceOption = Device.AUTO,
    runtime: RuntimeOption = Runtime.AUTO,
    as_json: JsonOption = False,
    **options: Any,
) -> None:
    """Find every likely match, count them, and write them as a data set."""
    fields = as_fields(options)
    if sum(each is not None for each in (caption, queries, set_name)) != 1:
        raise InvalidInputError('Give either a query, such as "a [horse]", a file of them with --queries, or a --set.')
    if format and not out:
        raise InvalidInputError("Say where the set should go, with --out.")
    if masks and not (out or sheet or as_json):
        raise InvalidInputError("Say where the outlines should go, with --out, --sheet or --json.")
    if set_name and (single := [name for name in (*_OF_ONE_QUERY, "wrong", "ignore_concepts") if fields.get(name)]):
        raise InvalidInputError(f"--{single[0].replace('_', '-')} belongs to one query, and does not go with --set.")
    if queries and (single := [name for name in _OF_ONE_QUERY if name in fields]):
        raise InvalidInputError(f"--{single[0]} belongs to one query. Put it into {queries}, not beside --queries.")
    if caption and caption.lower().endswith((".csv", ".tsv", ".txt", ".json", ".jsonl")):
        raise InvalidInputError(f"To read queries from a file, write: --queries {caption}")
    from service.datasets import found as finding
    from service.datasets.destination import Destination
    from service.datasets.queries_file import read_find_queries
    from service.engine import Engine
    from service.pictures.sheet import save_sheet
    from service.search.marks import unchecked_notes

    asked = [] if caption is None else [parse(FindQuery, {"caption": caption, **fields})]
    asked = read_find_queries(queries) if queries else asked
    if out and Destination.checked(out, format, overwrite).format == "csv" and masks:
        raise InvalidInputError("CSV holds no outlines. Choose another format, or leave out --masks.")
    with Engine(collection, device.value, runtime.value) as engine, common.progress_bar() as progress:
        found = finding.find(
            engine,
            queries or asked or None,
            set=set_name,
            finished_only=finished,
            masks=masks,
            progress=progress,
            **fields,
        )
        found.result.notes += [] if queries else unchecked_notes(engine.collection, asked)
        saved = found.save(out, format, overwrite=overwrite, progress=progress) if out else None
        if sheet:
            save_sheet(found.sheet(), sheet)
    (_print_json if as_json else _report)(found, saved)


def _report(found: "Found", saved: "Saved | None") -> None:
    result = found.result
    if len(found) and not saved:
        rows = (
            (
                sureness(each.probability, each.score),
                each.name,
                place_text(each),
                box_text(each.box),
                each.checked_id,
            )
            for each in islice(found, _LISTED)
        )
        common.print_table(("probability", "class", "photo", "box", "patch"), rows)
        common.say(f"... and {len(found) - _LISTED:,} more. --out writes them all.\n" if len(found) > _LISTED else "")
    if len(result.classes) > 1:
        common.print_table(("class", "patches", "photos"), ((c.name, c.patches, c.photos) for c in result.classes))
    advice = "" if len(found) else " No match reaches the cut; `wordpatch search` shows what comes nearest."
    common.say(f"Found {found.counts()}.{advice}")
    for note in result.notes + (saved.notes if saved else []):
        common.say(note)
    if saved:
        common.say(
            f"Wrote {counted(saved.patches, 'box', 'boxes')} in {counted(saved.photos, 'photo')} to {saved.path}"
        )


def _print_json(found: "Found", saved: "Saved | None") -> None:
    """The counts with what was saved, or else with every match. Those are printed one by one, as they may be many."""
    counts = found.result.model_dump(mode="json")
    if saved:
        common.print_json(counts | {"saved": saved.model_dump(mode="json")})
        return
    sys.stdout.write(f'{json.dumps(counts).removesuffix("}")}, "matches": [')
    for number, match in enumerate(found):
        sys.stdout.write(f"{',' if number else ''}\n{json.dumps(match.model_dump(mode='json'))}")
    sys.stdout.write("]}\n")
