"""wordpatch index"""

import re
import sys
from contextlib import redirect_stdout
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer.core import TyperCommand

from service.cli import common
from service.cli.common import CollectionOption, Device, DeviceOption, JsonOption, WaitOption

if TYPE_CHECKING:
    from service.operations.indexing import Indexed

_RAY_ADDRESS = re.compile(r"auto|local|\w+://.+|[^/]+:\d+")


class _IndexCommand(TyperCommand):
    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        """Typer has no option whose value may be left out. In `--ray photos`, the folder is no address."""
        filled = [
            "--ray=" if given == "--ray" and not _RAY_ADDRESS.fullmatch(following) else given
            for given, following in zip(args, [*args[1:], ""], strict=False)
        ]
        return super().parse_args(ctx, filled)


def register(app: typer.Typer) -> None:
    app.command(cls=_IndexCommand)(index)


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
    ray: Annotated[
        str | None,
        typer.Option(
            metavar="[ADDRESS]", help="Detect on Ray: at HOST:PORT, auto, $RAY_ADDRESS, or else started here."
        ),
    ] = None,
    device: DeviceOption = Device.AUTO,
    wait: WaitOption = 10.0,
    as_json: JsonOption = False,
) -> None:
    """Add photos. Run again, it goes on where it stopped.

    Unchanged photos are skipped, and the collection remembers the detector's options.
    """
    from indexer.ray.extraction import on_ray
    from service.operations import indexing

    distribute = None if ray is None else on_ray(ray or None, device.value)
    with redirect_stdout(sys.stderr), common.progress_bar() as progress:  # Ray prints its news of lost workers.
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
            distribute=distribute,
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
