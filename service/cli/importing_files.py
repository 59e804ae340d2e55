"""The captions, download and export commands."""

import shlex
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from service.cli.common import (
    DEFAULT_COLLECTION,
    CollectionOption,
    JsonOption,
    WaitOption,
    print_json,
    progress_bar,
    say,
)

ColumnOption = Annotated[
    str | None, typer.Option("--caption-column", "--column", help="The column or key that holds the captions.")
]


def register(app: typer.Typer) -> None:
    for command in (captions, download, export):
        app.command()(command)


def captions(
    path: Annotated[Path, typer.Argument(help="A caption file, or a folder with metadata files or photo.txt files.")],
    column: ColumnOption = None,
    root: Annotated[str | None, typer.Option(help="Match only the photos of this root.")] = None,
    replace: Annotated[bool, typer.Option("--replace", help="Drop the earlier captions of the named photos.")] = False,
    collection: CollectionOption = DEFAULT_COLLECTION,
    wait: WaitOption = 10.0,
    as_json: JsonOption = False,
) -> None:
    """Add captions to photos that are already in the collection. No detector runs."""
    from indexer.captions import attach_captions, read_captions
    from store import Collection

    with Collection(collection) as opened:
        texts = read_captions(path, column)
        with opened.writer("captions", wait) as writer:
            report = attach_captions(writer, texts, root, replace)
    if as_json:
        print_json(asdict(report))
        return
    say(report.summary())
    if report.added:
        say(f"To learn from them: wordpatch train -c {shlex.quote(str(collection))}")


def download(
    name: Annotated[str, typer.Argument(help="coco-val2017: 5,000 photos with their captions, about 1 GB.")],
    to: Annotated[Path | None, typer.Option(help="The folder to fill. Default: the data set's name.")] = None,
    mirror: Annotated[str | None, typer.Option(help="A URL that serves the same paths as the public source.")] = None,
    as_json: JsonOption = False,
) -> None:
    """Fetch a public data set of photos and captions."""
    from indexer.datasets.download import download_dataset

    with progress_bar() as progress:
        files = download_dataset(name, to or Path(name), mirror, progress)
    if as_json:
        print_json(asdict(files))
        return
    say(files.terms)
    say(f"Next: {shlex.join(['wordpatch', 'index', str(files.photos), '--captions', str(files.captions)])}")


def export(
    file: Annotated[Path, typer.Argument(help="The Parquet file to write.")],
    features: Annotated[bool, typer.Option(help="Include each region's feature.")] = True,
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace the file if it exists.")] = False,
    collection: CollectionOption = DEFAULT_COLLECTION,
    as_json: JsonOption = False,
) -> None:
    """Write the regions and their features as Parquet, one row a region."""
    from indexer.export import export_parquet
    from store import Collection

    with Collection(collection) as opened, progress_bar() as progress:
        report = export_parquet(opened, file, features, overwrite, progress)
    if as_json:
        print_json(asdict(report))
    else:
        say(f"Wrote {report.regions:,} regions of {report.photos:,} photos to {file}.")
