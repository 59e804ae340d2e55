"""wordpatch demo"""

import sys
from pathlib import Path
from typing import Annotated

import typer

from service.cli import common
from service.cli.common import Device, DeviceOption
from service.cli.operations.serve import Host, Originals, Port, read_settings
from service.cli.photos.index_report import report
from service.cli.queries.search import print_patches


def register(app: typer.Typer) -> None:
    app.command()(demo)


def demo(
    photos: Annotated[str | None, typer.Argument(help="Your photos. Left out: a few samples.")] = None,
    collection: Annotated[
        Path | None,
        typer.Option(
            "--collection", "-c", envvar="WORDPATCH_COLLECTION", help="Default: collection, or demo-collection."
        ),
    ] = None,
    host: Host = "127.0.0.1",
    port: Port = 8000,
    browser: Annotated[bool, typer.Option(help="Open the page, when run from a terminal.")] = True,
    originals: Originals = True,
    device: DeviceOption = Device.AUTO,
) -> None:
    """Index sample photos or a folder, answer a query, and serve the page."""
    from indexer.datasets.samples import sample_photos
    from service.api import server
    from service.engine import Engine
    from service.operations.indexing import index
    from service.operations.suggestions import suggest

    # Samples stay out of the collection that the other commands use by default.
    collection = collection or (common.DEFAULT_COLLECTION if photos else Path("demo-collection"))
    settings = read_settings(collection, device)
    server.listen(host, port).close()  # A port that is taken should not be found out after the indexing.
    common.note("The first run downloads about 2 GB of models.")
    with common.progress_bar() as progress:
        indexed = index(collection, photos or sample_photos(), device=device.value, progress=progress)
    report(indexed, collection)
    with Engine(collection, device.value) as engine:
        for example in suggest(engine.collection).examples[:1]:
            common.say(f"\nThe patches for '{example.word}' in '{example.caption}':")
            print_patches(engine.search(example.caption, example.word, k=5))
    listener = server.listen(host, port)
    common.say(f"\nOpen {server.address_of(listener)} to search. Ctrl-C stops the server.")
    if browser and sys.stdout.isatty():
        server.open_in_browser(listener)
    server.serve(settings.model_copy(update={"access_log": False, "originals": originals}), listener)
