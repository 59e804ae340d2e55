"""wordpatch ground"""

from typing import Annotated, Any

import typer

from service.cli import common
from service.cli.common import CollectionOption, Device, DeviceOption, JsonOption, Runtime, RuntimeOption
from service.cli.options import SheetOption, as_fields, options_of
from service.cli.queries.search import box_text
from service.search.queries import ScoringOptions
from service.search.wording import NOT_CALIBRATED, is_unlikely, sureness


def register(app: typer.Typer) -> None:
    app.command()(ground)


@options_of(ScoringOptions)
def ground(
    photo: Annotated[str, typer.Argument(help="Any picture file, a stored photo's name, or a patch's id.")],
    caption: Annotated[str, typer.Argument(help='Brackets may choose the things: "a [dog] on a [couch]".')],
    collection: CollectionOption = common.DEFAULT_COLLECTION,
    *,
    sheet: SheetOption = None,
    device: DeviceOption = Device.AUTO,
    runtime: RuntimeOption = Runtime.AUTO,
    as_json: JsonOption = False,
    **options: Any,
) -> None:
    """Find the box for each thing that a caption names in one photo."""
    from service.engine import Engine
    from service.grounding import photos
    from service.pictures.sheet import save_sheet

    with Engine(collection, device.value, runtime.value) as engine:
        answer = photos.ground(engine, photo, caption, **as_fields(options))
        ids = ["" if each.patch_id is None else engine.patch(each.patch_id).checked_id for each in answer.things]
    if sheet:
        save_sheet(answer.sheet(), sheet)
    if as_json:
        common.print_json(answer.model_dump(mode="json"))
        return
    scored = any(thing.probability is None and thing.score is not None for thing in answer.things)
    if scored:
        common.say(NOT_CALIBRATED)
    rows = (
        (
            thing.word,
            ""
            if thing.score is None
            else sureness(thing.probability, thing.score) + ", unlikely" * is_unlikely(thing.probability),
            box_text(thing.box) if thing.box else "none",
            thing.label,
            checked_id,
        )
        for thing, checked_id in zip(answer.things, ids, strict=True)
    )
    common.print_table(("word", "score" if scored else "probability", "box", "label", "patch"), rows)
