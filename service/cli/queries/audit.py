"""wordpatch audit"""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from service.cli import common
from service.cli.common import CollectionOption, Device, DeviceOption, JsonOption, Runtime, RuntimeOption
from service.cli.options import SheetOption
from service.cli.queries.search import box_text
from service.search.wording import LIKELY, percent

if TYPE_CHECKING:
    from service.audit.schemas import Audit


def register(app: typer.Typer) -> None:
    app.command()(audit)


def audit(
    instances: Annotated[Path, typer.Argument(help="COCO instances JSON, for photos that are in the collection.")],
    collection: CollectionOption = common.DEFAULT_COLLECTION,
    queries: Annotated[
        Path | None, typer.Option(help="A table with the columns class, query, for classes whose names say too little.")
    ] = None,
    min_probability: Annotated[float, typer.Option(help="Only missing objects that are this likely.")] = LIKELY,
    k: Annotated[int, typer.Option("-k", "--k", min=1, max=500, help="How many of each kind to show.")] = 20,
    out: Annotated[Path | None, typer.Option("--out", "-o", help="Write all findings to a .csv or .json.")] = None,
    sheet: SheetOption = None,
    device: DeviceOption = Device.AUTO,
    runtime: RuntimeOption = Runtime.AUTO,
    as_json: JsonOption = False,
) -> None:
    """List the likely objects that have no box, and the boxes that seem to bear the wrong class."""
    from service.audit import auditing
    from service.audit.files import read_class_queries, require_report_name, save_report
    from service.engine import Engine
    from service.pictures.sheet import save_sheet

    if out:
        require_report_name(out)
    captions = read_class_queries(queries) if queries else None
    with Engine(collection, device.value, runtime.value) as engine, common.progress_bar() as progress:
        found = auditing.audit(engine, instances, queries=captions, min_probability=min_probability, progress=progress)
        if out:
            save_report(found, out)
        if sheet:
            save_sheet(found.sheet(k), sheet)
    if as_json:
        common.print_json(found.model_dump(mode="json"))
    else:
        _report(found, k)


def _report(found: "Audit", k: int) -> None:
    from service.audit.schemas import MISSING_HEADING, WRONG_CLASS_HEADING

    if found.missing:
        common.say(f"{MISSING_HEADING}:")
        rows = ((f.name, percent(f.probability), f.file_name, box_text(f.box), f.checked_id) for f in found.missing[:k])
        common.print_table(("class", "probability", "photo", "box", "patch"), rows)
        common.say("")
    if found.wrong_class:
        common.say(f"{WRONG_CLASS_HEADING}:")
        doubts = (
            (
                f"{each.annotated_name} {percent(each.annotated_probability or 0)}",
                f"{each.name} {percent(each.probability)}",
                each.file_name,
                box_text(each.annotated_box or each.box),
                each.annotation_id,
            )
            for each in found.wrong_class[:k]
        )
        common.print_table(("labelled", "looks like", "photo", "box", "annotation"), doubts)
        common.say("")
    common.say(found.summary() + " --out writes them all." * (max(len(found.missing), len(found.wrong_class)) > k))
    common.say(f"The class of {found.checked_boxes:,} of the {found.boxes:,} boxes could be checked.")
    for note in found.notes:
        common.say(note)
