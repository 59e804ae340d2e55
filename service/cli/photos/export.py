"""wordpatch export"""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from service.cli.common import (
    DEFAULT_COLLECTION,
    CollectionOption,
    JsonOption,
    print_json,
    progress_bar,
    say,
)


def register(app: typer.Typer) -> None:
    app.command()(export)


def export(
    file: Annotated[Path, typer.Argument(help="The Parquet file to write.")],
    features: Annotated[bool, typer.Option(help="Include each region's feature and embeddings.")] = True,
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
