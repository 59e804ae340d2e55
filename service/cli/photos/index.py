"""wordpatch index"""

import re
import signal
import sys
from contextlib import redirect_stdout, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer.core import TyperCommand

from service.cli import common
from service.cli.common import CollectionOption, Device, DeviceOption, JsonOption, WaitOption
from service.cli.photos.index_report import WatchLog, report
from store.errors import InvalidInputError

if TYPE_CHECKING:
    from service.operations.indexing import Watcher

_RAY_ADDRESS = re.compile(r"auto|local|(ray|https?)://.+|[^/]+:\d+")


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
    photos: Annotated[str, typer.Argument(help="A folder with its subfolders, one file, or s3://bucket/prefix.")],
    collection: CollectionOption = common.DEFAULT_COLLECTION,
    captions: Annotated[str | None, typer.Option(help="A captions file, or a folder that holds them.")] = None,
    caption_column: Annotated[str | None, typer.Option(help="The captions' column, if a table has several.")] = None,
    photo_column: Annotated[str | None, typer.Option(help="The column that names the photos, if in doubt.")] = None,
    detector: Annotated[str | None, typer.Option(help="owlvit (default), faster-rcnn or faster-rcnn-vg.")] = None,
    weights: Annotated[str | None, typer.Option(help="The detector's weights: a name, a file or a folder.")] = None,
    vocabulary: Annotated[Path | None, typer.Option(help="Names for the regions, one a line.")] = None,
    detail: Annotated[
        str | None,
        typer.Option(help="auto (default) tiles long and crowded photos, low takes one pass, high always tiles."),
    ] = None,
    regions: Annotated[int | None, typer.Option(help="The most regions to keep of a photo (default 1,000).")] = None,
    precision: Annotated[str | None, typer.Option(help="auto (default) or float32.")] = None,
    embedder: Annotated[
        str | None, typer.Option(help="A SigLIP or CLIP model, by hub name or folder, or none. Default: SigLIP 2.")
    ] = None,
    root: Annotated[str | None, typer.Option(help="A name for the folder (default: its own).")] = None,
    videos: Annotated[
        bool | None, typer.Option(help="Whether to read videos too, which the collection remembers. A new one does.")
    ] = None,
    prune: Annotated[bool, typer.Option("--prune", help="Also remove photos whose files were deleted.")] = False,
    redo: Annotated[bool, typer.Option("--redo", help="Detect unchanged photos again.")] = False,
    watch: Annotated[bool, typer.Option("--watch", help="Keep running, and index whatever changes.")] = False,
    interval: Annotated[
        float | None,
        typer.Option(min=0.1, help="With --watch, the least seconds between scans (default 2; 30 for a bucket)."),
    ] = None,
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
    """Add photos and videos. Run again, it goes on where it stopped.

    Unchanged photos are skipped, moved ones keep their ids and captions, and the collection remembers the models'
    options.
    """
    from indexer.ray_detection import on_ray
    from service.operations import indexing

    options: dict[str, Any] = {
        "captions": captions,
        "caption_column": caption_column,
        "photo_column": photo_column,
        "detector": detector,
        "weights": weights,
        "vocabulary": vocabulary,
        "regions": regions,
        "detail": detail,
        "precision": precision,
        "embedder": embedder,
        "root": root,
        "videos": videos,
        "prune": prune,
        "device": device.value,
        "wait": wait,
        "distribute": None if ray is None else on_ray(ray or None, device.value),
    }
    if watch and redo:
        raise InvalidInputError("--redo cannot be used with --watch. Run it once by itself, then start the watch.")
    if watch:
        watcher = indexing.Watcher(collection, photos, interval=interval, on_problem=common.note, **options)
        _watch(watcher, collection, as_json)
        return
    with redirect_stdout(sys.stderr), common.progress_bar() as progress:  # Ray prints its news of lost workers.
        indexed = indexing.index(collection, photos, redo=redo, progress=progress, **options)
    report(indexed, collection, as_json)


def _watch(watcher: "Watcher", collection: Path, as_json: bool) -> None:
    # SIGINT is set too, since a shell starts a background job with it ignored.
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, signal.default_int_handler)
    log = WatchLog(collection, as_json)
    with suppress(KeyboardInterrupt):
        common.note("Watching for changes. Ctrl-C stops.")
        while True:
            with redirect_stdout(sys.stderr), common.progress_bar() as progress:
                indexed = watcher.next_round(progress)
            if indexed is None:
                break
            log.add(indexed)
    common.note("Stopped watching.")
