"""wordpatch download"""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from service.cli.common import (
    JsonOption,
    print_json,
    progress_bar,
    say,
)
from store.wording import command_line


def register(app: typer.Typer) -> None:
    app.command()(download)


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
    say(f"Next: {command_line('index', files.photos, '--captions', files.captions)}")
