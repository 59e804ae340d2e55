"""wordpatch captions"""

from dataclasses import asdict
from typing import Annotated

import typer

from service.cli.common import (
    DEFAULT_COLLECTION,
    CollectionOption,
    JsonOption,
    WaitOption,
    print_json,
    say,
)
from store.wording import command_line

ColumnOption = Annotated[
    str | None, typer.Option("--caption-column", "--column", help="The column or key that holds the captions.")
]
PhotoColumnOption = Annotated[str | None, typer.Option(help="The column or key that names the photos.")]


def register(app: typer.Typer) -> None:
    app.command()(captions)


def captions(
    path: Annotated[str, typer.Argument(help="A caption file, or a folder with metadata files or photo.txt files.")],
    column: ColumnOption = None,
    photo_column: PhotoColumnOption = None,
    root: Annotated[str | None, typer.Option(help="Match only the photos of this root.")] = None,
    replace: Annotated[bool, typer.Option("--replace", help="Drop the earlier captions of the named photos.")] = False,
    by_name: Annotated[
        bool,
        typer.Option("--by-name", help="Trust a file's name, whatever its folder or bytes, as for resized copies."),
    ] = False,
    collection: CollectionOption = DEFAULT_COLLECTION,
    wait: WaitOption = 10.0,
    as_json: JsonOption = False,
) -> None:
    """Add captions to photos that are already in the collection. No detector runs."""
    from service.operations.captioning import add_captions

    report = add_captions(
        collection,
        path,
        caption_column=column,
        photo_column=photo_column,
        root=root,
        replace=replace,
        by_name=by_name,
        wait=wait,
    )
    if as_json:
        print_json(asdict(report))
        return
    say(report.summary())
    if report.added:
        say(f"To learn from them: {command_line('train', '-c', collection)}")
