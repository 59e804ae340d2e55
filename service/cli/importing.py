"""The import command, and the other commands that move data in and out."""

import shlex
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from service.cli import importing_files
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

if TYPE_CHECKING:
    from indexer.importing import ImportReport

_SHOWN = 10


def register(app: typer.Typer) -> None:
    app.command("import")(import_)
    importing_files.register(app)


def import_(
    features: Annotated[list[Path], typer.Argument(help="TSV files, .npz files, or folders of either.")],
    images: Annotated[Path | None, typer.Option(help="The folder of the photos, so that crops can be shown.")] = None,
    captions: Annotated[Path | None, typer.Option(help="A file or folder of captions.")] = None,
    column: importing_files.ColumnOption = None,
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
    from indexer.captions import attach_captions, read_captions
    from indexer.importing import FeatureSource, ImportOptions, Pictures, import_features
    from service.operations.publishing import keeping_index_fresh
    from store import Collection

    texts = read_captions(captions, column) if captions else None
    source = FeatureSource(features, ImportOptions(vocabulary, attributes, weights, space, allow_pickle))
    pictures = Pictures(images, collection) if images else None
    opened = Collection(collection) if Collection.exists(collection) else Collection.create(collection, source.space)
    with opened, opened.writer("import", wait) as writer:
        with progress_bar() as progress, keeping_index_fresh(writer, device, progress) as reporting:
            report = import_features(writer, source, pictures, root, replace, reporting)
        _describe(report, as_json)
        captioned = attach_captions(writer, texts, report.root) if texts else None
        searchable, has_captions = opened.manifest.publication is not None, opened.counts().captions > 0
    if report.unlabelled and source.has_unread_labels:
        note("These files keep their labels in a pickle. If you trust them, import again with --allow-pickle.")
    elif report.unlabelled:
        note("Regions without labels train from captions alone. For labels, import again with --weights FILE.")
    if as_json:
        print_json({"photos": asdict(report), "captions": captioned and asdict(captioned), "searchable": searchable})
        return
    if captioned:
        say(captioned.summary())
    if not searchable:
        steps = ["train"] if has_captions else ["captions FILE", "train"]
        say("Next: " + ", then ".join(f"wordpatch {step} -c {shlex.quote(str(collection))}" for step in steps))


def _describe(report: "ImportReport", as_json: bool) -> None:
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
    counts = {
        "replaced": report.replaced,
        "unchanged": report.unchanged,
        "given their picture": report.linked,
        "skipped": report.skipped.count,
        "left out": report.conflicting.count,
        "without a picture": report.without_picture.count,
    }
    if not as_json:
        others = "".join(f", {count:,} {what}" for what, count in counts.items() if count)
        say(f"Photos in the root '{report.root}': {report.added:,} added{others}. Feature space: {report.space}.")
