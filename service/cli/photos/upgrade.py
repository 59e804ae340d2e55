"""wordpatch upgrade"""

from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from service.cli import common
from service.cli.common import CollectionOption, Device, DeviceOption, JsonOption, WaitOption
from store.wording import command_line

if TYPE_CHECKING:
    from service.operations.upgrade import Upgraded

_SKIPPED_SHOWN = 20  # An unplugged drive would otherwise fill the screen. --json lists them all.


def register(app: typer.Typer) -> None:
    app.command()(upgrade)


def upgrade(
    collection: CollectionOption = common.DEFAULT_COLLECTION,
    embedder: Annotated[
        str | None,
        typer.Option(help="A SigLIP or CLIP model, by hub name or folder, or none. Default: SigLIP 2."),
    ] = None,
    detail: Annotated[
        str | None, typer.Option(help="auto or high: also detect again the photos that would gain from tiles.")
    ] = None,
    device: DeviceOption = Device.AUTO,
    wait: WaitOption = 10.0,
    as_json: JsonOption = False,
) -> None:
    """Add embeddings, dates and previews to an older collection.

    Patch ids stay, except those of the photos that --detail redoes. Run again, it goes on where it stopped.
    """
    from service.operations.upgrade import upgrade

    with common.progress_bar() as progress:
        upgraded = upgrade(
            collection, embedder=embedder, detail=detail, device=device.value, wait=wait, progress=progress
        )
    skipped = upgraded.photos.skipped
    for photo in skipped[:_SKIPPED_SHOWN]:
        common.note(f"Skipped {photo.path}: {photo.reason}")
    if len(skipped) > _SKIPPED_SHOWN:
        common.note(f"Skipped {len(skipped) - _SKIPPED_SHOWN:,} more. --json lists them all.")
    if upgraded.warning:
        common.note(upgraded.warning)
    if as_json:
        common.print_json(asdict(upgraded))
    else:
        common.say("\n".join(_summary(upgraded, collection)))


def _summary(upgraded: "Upgraded", collection: Path) -> list[str]:
    photos, train = upgraded.photos, command_line("train", "-c", collection)
    lines = [
        f"Photos: {photos.embedded:,} embedded, {photos.dated:,} dated, {photos.previewed:,} given a preview, "
        f"{len(photos.skipped):,} skipped."
    ]
    if photos.redone:
        lines.append(f"Detected again in more detail: {photos.redone:,}. They have new patch ids.")
    if upgraded.gaining and not photos.skipped:
        lines.append(
            f"Long or crowded photos that would gain from tiles: {upgraded.gaining:,}. To detect them again, which "
            f"gives them new patch ids: {command_line('upgrade', '--detail', 'auto', '-c', collection)}"
        )
    if photos.without_picture:
        lines.append(
            f"Imported without a picture: {photos.without_picture:,}. To link their pictures, import them again "
            "with --images DIR."
        )
    if upgraded.lacking and photos.skipped:
        lines.append(f"Still without embeddings: {upgraded.lacking:,}. Run this again for the skipped photos.")
    if upgraded.probe == "published":
        lines.append("Search now uses the best shipped probe for this collection.")
    elif upgraded.probe == "own":
        lines.append(f"Your own probe stays in use. To train one that uses the embeddings: {train}")
    elif upgraded.probe == "none":
        lines.append(f"No probe is shipped for this collection. Add captions, then run: {train}")
    return lines
