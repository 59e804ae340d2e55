"""wordpatch import"""

from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from service.cli.common import (
    DEFAULT_COLLECTION,
    CollectionOption,
    Device,
    DeviceOption,
    JsonOption,
    WaitOption,
    note,
    print_json,
    progress_bar,
    say,
)
from service.cli.photos.captions import ColumnOption, PhotoColumnOption
from store.wording import command_line

if TYPE_CHECKING:
    from indexer.importing import ImportReport
    from service.operations.importing import Imported

_SHOWN = 10


def register(app: typer.Typer) -> None:
    app.command("import")(import_)


def import_(
    features: Annotated[list[Path], typer.Argument(help="TSV files, .npz files, or folders of either.")],
    images: Annotated[Path | None, typer.Option(help="The photos' folder, for crops and embeddings.")] = None,
    embedder: Annotated[
        str | None, typer.Option(help="A SigLIP or CLIP model for --images, or none. Default if new: SigLIP 2.")
    ] = None,
    captions: Annotated[Path | None, typer.Option(help="A file or folder of captions.")] = None,
    column: ColumnOption = None,
    photo_column: PhotoColumnOption = None,
    vocabulary: Annotated[Path | None, typer.Option(help="Class names, one a line. Default: Visual Genome's.")] = None,
    attributes: Annotated[Path | None, typer.Option(help="Attribute names, one a line.")] = None,
    weights: Annotated[Path | None, typer.Option(help="Visual Genome weights, to label unlabelled regions.")] = None,
    space: Annotated[str | None, typer.Option(help="The feature space's name, in place of the format's own.")] = None,
    root: Annotated[str | None, typer.Option(help="The name under which these photos are kept.")] = None,
    replace: Annotated[bool, typer.Option("--replace", help="Let these rows replace differing stored ones.")] = False,
    allow_pickle: Annotated[
        bool, typer.Option("--allow-pickle", help="Read pickled labels in .npz files. A pickle can run any code.")
    ] = False,
    collection: CollectionOption = DEFAULT_COLLECTION,
    device: DeviceOption = Device.AUTO,
    wait: WaitOption = 10.0,
    as_json: JsonOption = False,
) -> None:
    """Add region features that were extracted elsewhere. Run it again to resume."""
    from indexer.importing import ImportOptions
    from service.operations.importing import import_files

    with progress_bar() as progress:
        imported = import_files(
            collection,
            features,
            ImportOptions(vocabulary, attributes, weights, space, allow_pickle),
            images=images,
            embedder=embedder,
            captions=captions,
            caption_column=column,
            photo_column=photo_column,
            root=root,
            replace=replace,
            device=device.value,
            wait=wait,
            progress=progress,
        )
    _note_problems(imported)
    if as_json:
        print_json(asdict(imported))
        return
    say(_summary(imported.photos))
    if imported.pictures and imported.pictures.embedded:
        say(f"Embedded {imported.pictures.embedded:,} of the pictures.")
    if imported.captions:
        say(imported.captions.summary())
    if not (imported.searchable or imported.warning):
        steps = ["train"] if imported.has_captions else ["captions FILE", "train"]
        say("Next: " + ", then ".join(command_line(*step.split(), "-c", collection) for step in steps))


def _note_problems(imported: "Imported") -> None:
    report = imported.photos
    if imported.warning:
        note(imported.warning)
    for heading, problems in (
        ("Skipped", report.skipped),
        ("Left out", report.conflicting),
        ("No crops for", report.without_picture),
    ):
        for problem in problems.listed[:_SHOWN]:
            note(f"{heading} {problem}")
        if problems.count > _SHOWN:
            note(f"... and {problems.count - _SHOWN:,} more. --json lists up to {len(problems.listed)}.")
    if report.conflicting.count:
        note("Pass --replace to store the differing rows, or --root NAME if they are other photos with the same ids.")
    for skipped in imported.pictures.skipped[:_SHOWN] if imported.pictures else ():
        note(f"Could not read the picture of {skipped.path}: {skipped.reason}")
    if report.unlabelled and imported.unread_labels:
        note("These files keep their labels in a pickle. If you trust them, import again with --allow-pickle.")
    elif report.unlabelled:
        note("Regions without labels train from captions alone. For labels, import again with --weights FILE.")


def _summary(report: "ImportReport") -> str:
    counts = {
        "replaced": report.replaced,
        "unchanged": report.unchanged,
        "given their picture": report.linked,
        "skipped": report.skipped.count,
        "left out": report.conflicting.count,
        "without a picture": report.without_picture.count,
    }
    others = "".join(f", {count:,} {what}" for what, count in counts.items() if count)
    return f"Photos in the root '{report.root}': {report.added:,} added{others}. Feature space: {report.space}."
