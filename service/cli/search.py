"""wordpatch search and wordpatch similar"""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from service.cli import common
from service.cli.common import CollectionOption, Device, DeviceOption, JsonOption, Runtime, RuntimeOption
from store.errors import InvalidInputError

if TYPE_CHECKING:
    from service.engine import Engine
    from service.schemas import Patches

K = Annotated[int, typer.Option("-k", "--k", help="How many patches.")]
Offset = Annotated[int, typer.Option(help="Hits to pass over, for paging.")]
Labels = Annotated[list[str] | None, typer.Option("--label", help="Only this label; may be repeated.")]
Root = Annotated[str | None, typer.Option(help="Only photos of this root.")]
Folder = Annotated[str | None, typer.Option(help="Only photos in this folder of their root.")]
MinConfidence = Annotated[float | None, typer.Option(help="Only regions that the detector was this sure of.")]
PerPhoto = Annotated[int | None, typer.Option(help="At most this many patches from one photo.")]
MaxOverlap = Annotated[float, typer.Option(help="A box with a higher IoU to a better hit goes last.")]
Exact = Annotated[bool, typer.Option("--exact", help="Scan every vector, not the approximate index.")]
Sheet = Annotated[Path | None, typer.Option(help="Also draw the patches into this picture.")]


def register(app: typer.Typer) -> None:
    app.command()(search)
    app.command()(similar)


def search(
    caption: Annotated[str, typer.Argument(help='With the word in brackets: "he swings a [bat]".')],
    collection: CollectionOption = common.DEFAULT_COLLECTION,
    word: Annotated[str | None, typer.Option(help="The word or phrase, in place of brackets.")] = None,
    occurrence: Annotated[int | None, typer.Option(help="Which one, from 1, if --word occurs twice.")] = None,
    k: K = 10,
    offset: Offset = 0,
    labels: Labels = None,
    root: Root = None,
    folder: Folder = None,
    min_confidence: MinConfidence = None,
    per_photo: PerPhoto = None,
    max_overlap: MaxOverlap = 0.5,
    context: Annotated[float, typer.Option(help="How much the rest of the caption counts, from 0 to 4.")] = 1.0,
    exact: Exact = False,
    sheet: Sheet = None,
    device: DeviceOption = Device.AUTO,
    runtime: RuntimeOption = Runtime.AUTO,
    as_json: JsonOption = False,
) -> None:
    """Find the patches that a word means in its caption."""
    from service.engine import Engine

    where = {"labels": labels or [], "root": root, "folder": folder, "min_confidence": min_confidence}
    options = {"k": k, "offset": offset, "filter": where, "per_photo": per_photo, "max_overlap": max_overlap}
    with Engine(collection, device.value, runtime.value) as engine:
        result = engine.search(caption, word, occurrence=occurrence, context=context, exact=exact, **options)
        _show(engine, result, caption if word is None else f"{word}: {caption}", offset, sheet, as_json)


def similar(
    patch: Annotated[int | None, typer.Argument(help="A patch's id.")] = None,
    collection: CollectionOption = common.DEFAULT_COLLECTION,
    photo: Annotated[Path | None, typer.Option(help="A photo to search with, in place of a patch.")] = None,
    box: Annotated[str | None, typer.Option(help="x1,y1,x2,y2 in that photo.")] = None,
    k: K = 10,
    offset: Offset = 0,
    labels: Labels = None,
    root: Root = None,
    folder: Folder = None,
    min_confidence: MinConfidence = None,
    per_photo: PerPhoto = None,
    max_overlap: MaxOverlap = 0.5,
    sheet: Sheet = None,
    device: DeviceOption = Device.AUTO,
    as_json: JsonOption = False,
) -> None:
    """Find patches like a patch, or like a box in a photo."""
    from indexer.pictures import MAX_PIXELS
    from service.engine import Engine
    from service.operations.uploads import Uploads
    from service.schemas import SearchOptions, numbers, parse

    if (patch is None) == (photo is None) or (box and not photo):
        raise InvalidInputError("Give either a patch's id, or --photo FILE with an optional --box.")
    where = {"labels": labels or [], "root": root, "folder": folder, "min_confidence": min_confidence}
    fields = {"k": k, "offset": offset, "filter": where, "per_photo": per_photo, "max_overlap": max_overlap}
    options = parse(SearchOptions, fields)
    with Engine(collection, device.value) as engine:
        if photo:
            corners = numbers(box, float, 4, "--box") if box else None
            feature = Uploads(engine, MAX_PIXELS, wait=0).feature_of(photo.read_bytes(), corners)
            result = engine.similar_to_feature(feature, options)
        else:
            result = engine.similar(patch or 0, options)
        _show(engine, result, f"Like {photo.name if photo else f'patch {patch}'}", offset, sheet, as_json)


def _show(engine: "Engine", result: "Patches", title: str, offset: int, sheet: Path | None, as_json: bool) -> None:
    if sheet:
        from service.pictures.sheet import save_sheet

        save_sheet(engine.collection, title, result.patches, sheet)
    if as_json:
        common.print_json(result.model_dump(mode="json"))
    else:
        print_patches(result, offset)


def print_patches(result: "Patches", offset: int = 0) -> None:
    if not result.patches:
        common.say("No patch matches.")
        return
    rows = (
        (place, f"{hit.score:.2f}", hit.label, f"{hit.root}/{hit.image}", ",".join(f"{v:.0f}" for v in hit.box), hit.id)
        for place, hit in enumerate(result.patches, start=offset + 1)
    )
    common.print_table(("#", "score", "label", "photo", "box", "patch"), rows)
