"""wordpatch index"""

from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from service.cli import common
from service.cli.common import CollectionOption, Device, DeviceOption, JsonOption, WaitOption

if TYPE_CHECKING:
    from service.indexing import Indexed


def register(app: typer.Typer) -> None:
    app.command()(index)


def index(
    photos: Annotated[Path, typer.Argument(help="A folder, with its subfolders, or one photo.")],
    collection: CollectionOption = common.DEFAULT_COLLECTION,
    captions: Annotated[Path | None, typer.Option(help="A captions file, or a folder that holds them.")] = None,
    caption_column: Annotated[str | None, typer.Option(help="The captions' column, if a table has several.")] = None,
    detector: Annotated[str | None, typer.Option(help="owlvit (default), faster-rcnn or faster-rcnn-vg.")] = None,
    weights: Annotated[str | None, typer.Option(help="The detector's weights: a name, a file or a folder.")] = None,
    vocabulary: Annotated[Path | None, typer.Option(help="Names for the regions, one a line.")] = None,
    regions: Annotated[int | None, typer.Option(help="The most regions to keep of a photo (default 36).")] = None,
    precision: Annotated[str | None, typer.Option(help="auto (default) or float32.")] = None,
    root: Annotated[str | None, typer.Option(help="A name for the folder (default: its own).")] = None,
    prune: Annotated[bool, typer.Option("--prune", help="Also remove photos whose files are gone.")] = False,
    redo: Annotated[bool, typer.Option("--redo", help="Detect unchanged photos again.")] = False,
    device: DeviceOption = Device.AUTO,
    wait: WaitOption = 10.0,
    as_json: JsonOption = False,
) -> None:
    """Add photos. Run again, it goes on where it stopped.

    Unchanged photos are skipped, and the collection remembers the detector's options.
    """
    from service import indexing

    with common.progress_bar() as progress:
        indexed = indexing.index(
            collection,
            photos,
            captions=captions,
            caption_column=caption_column,
            detector=detector,
            weights=weights,
            vocabulary=vocabulary,
            regions=regions,
            precision=precision,
            root=root,
            prune=prune,
            redo=redo,
            device=device.value,
            wait=wait,
            progress=progress,
        )
    report(indexed, as_json)


def report(indexed: "Indexed", as_json: bool = False) -> None:
    from probe.published import TRAINING_NEEDED

    photos = indexed.photos
    for skipped in photos.skipped:
        common.note(f"Skipped {skipped.path}: {skipped.reason}")
    if as_json:
        common.print_json(asdict(indexed))
    else:
        removed = f", {photos.removed} removed" if photos.removed else ""
        common.say(
            f"Root '{photos.root}': {photos.added} added, {photos.replaced} replaced, "
            f"{photos.unchanged} unchanged, {len(photos.skipped)} skipped{removed}."
        )
        if indexed.captions:
            common.say(indexed.captions.summary())
    if not indexed.searchable:
        common.note(TRAINING_NEEDED)
