"""wordpatch search and wordpatch similar"""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from service.cli import common
from service.cli.common import CollectionOption, Device, DeviceOption, JsonOption, Runtime, RuntimeOption
from service.cli.options import SheetOption, as_fields, options_of
from service.search.queries import SearchOptions, SearchQuery, numbers
from service.search.wording import UNLIKELY_HEADING, is_unlikely, percent, remarks, sureness
from service.validation import parse
from store.errors import InvalidInputError
from store.records import Box

if TYPE_CHECKING:
    from service.schemas import Hit
    from service.search.results import Patches


def register(app: typer.Typer) -> None:
    app.command()(search)
    app.command()(similar)


@options_of(SearchQuery)
def search(
    caption: Annotated[str, typer.Argument(help='Put the word in brackets, or one is picked: "he swings a [bat]".')],
    collection: CollectionOption = common.DEFAULT_COLLECTION,
    *,
    sheet: SheetOption = None,
    device: DeviceOption = Device.AUTO,
    runtime: RuntimeOption = Runtime.AUTO,
    as_json: JsonOption = False,
    **options: Any,
) -> None:
    """Find the patches that a word means in its caption."""
    query = parse(SearchQuery, {"caption": caption, **as_fields(options)})
    from service.engine import Engine

    with common.progress_bar() as progress, Engine(collection, device.value, runtime.value, None, progress) as engine:
        (result,) = engine.search_many([query])
    _show(result, "", query.offset, sheet, as_json, query.min_probability)


@options_of(SearchOptions)
def similar(
    patch: Annotated[str | None, typer.Argument(help="A patch's id.")] = None,
    collection: CollectionOption = common.DEFAULT_COLLECTION,
    photo: Annotated[Path | None, typer.Option(help="A photo to search with, in place of a patch.")] = None,
    box: Annotated[str | None, typer.Option(help="x1,y1,x2,y2 around the thing in that photo.")] = None,
    *,
    sheet: SheetOption = None,
    device: DeviceOption = Device.AUTO,
    as_json: JsonOption = False,
    **options: Any,
) -> None:
    """Find patches like a patch, or like a box in a photo."""
    if (patch is None) == (photo is None) or (box and not photo):
        raise InvalidInputError("Give either a patch's id, or --photo FILE with an optional --box.")
    asked, corners = parse(SearchOptions, as_fields(options)), numbers(box, float, 4, "--box") if box else None
    from indexer.pictures import MAX_PIXELS, open_picture
    from service.engine import Engine
    from service.operations.extraction import LazyExtractor
    from service.operations.photo_query import query_region

    with Engine(collection, device.value) as engine:
        if photo:
            picture = open_picture(photo)
            engine.searcher()  # If nothing can be searched yet, say so before a detector is loaded.
            region = query_region(LazyExtractor(engine, MAX_PIXELS), picture, corners)
            common.note(f"Searching with the {region.label or 'region'} at {box_text(region.box)}.")
            result = engine.similar_to_region(region.regions, region.row, asked)
        else:
            result = engine.similar(engine.collection.patch(patch or 0).id, asked)
        _show(result, f"Like {photo.name if photo else f'patch {patch}'}", asked.offset, sheet, as_json)


def _show(result: "Patches", title: str, offset: int, sheet: Path | None, as_json: bool, least: float = 0) -> None:
    if sheet:
        from service.pictures.sheet import save_sheet

        save_sheet(result.sheet(title, offset), sheet)
    if as_json:
        common.print_json(result.model_dump(mode="json"))
    else:
        print_patches(result, offset, least)


def print_patches(result: "Patches", offset: int = 0, min_probability: float = 0) -> None:
    from service.search.results import SearchResult

    for remark in remarks(result.query, result.patches, offset) if isinstance(result, SearchResult) else ():
        common.say(remark)
    for note in result.notes:
        common.say(note)
    if not result.patches and min_probability:
        common.say(f"Nothing {'more ' if offset else ''}is at least {percent(min_probability)} likely.")
    elif not result.patches:
        common.say("No patch matches.")
    numbered = list(enumerate(result.patches, start=offset + 1))
    likely = [(place, hit) for place, hit in numbered if not is_unlikely(hit.probability)]
    unlikely = [(place, hit) for place, hit in numbered if is_unlikely(hit.probability)]
    if likely:
        _print_hits(likely)
    if unlikely:
        common.say(f"\n{UNLIKELY_HEADING}")
        _print_hits(unlikely)


def _print_hits(numbered: Sequence[tuple[int, "Hit"]]) -> None:
    measure = "score" if all(hit.probability is None for _, hit in numbered) else "probability"
    rows = (
        (
            place,
            sureness(hit.probability, hit.score),
            hit.label,
            place_text(hit),
            box_text(hit.box),
            hit.checked_id,
        )
        for place, hit in numbered
    )
    common.print_table(("#", measure, "label", "photo", "box", "patch"), rows)


def place_text(hit: "Hit") -> str:
    from service.schemas import clock

    return f"{hit.root}/{hit.image}" + ("" if hit.time is None else f" at {clock(hit.time)} ({hit.when()})")


def box_text(box: Box) -> str:
    return ",".join(f"{side:.0f}" for side in box)
