"""wordpatch serve"""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from service.cli import common
from service.cli.common import CollectionOption, Device, DeviceOption, Runtime, RuntimeOption
from store.errors import InvalidInputError

if TYPE_CHECKING:
    from service.settings import Settings

Host = Annotated[str, typer.Option(envvar="WORDPATCH_HOST", help="The address to listen on.")]
Port = Annotated[int, typer.Option(envvar="WORDPATCH_PORT", min=0, max=65535, help="0 takes a free one.")]
Originals = Annotated[
    bool, typer.Option(envvar="WORDPATCH_ORIGINALS", help="Offer the photos' files, metadata included, for download.")
]


def register(app: typer.Typer) -> None:
    app.command()(serve)


def serve(
    collection: CollectionOption = common.DEFAULT_COLLECTION,
    host: Host = "127.0.0.1",
    port: Port = 8000,
    device: DeviceOption = Device.AUTO,
    runtime: RuntimeOption = Runtime.AUTO,
    originals: Originals = False,
) -> None:
    """Serve the API and the page.

    WORDPATCH_READ_KEY makes the API ask for a key. WORDPATCH_WRITE_KEY turns on uploads and removals,
    and guards the concepts.
    WORDPATCH_ALLOWED_HOSTS lists the names, besides local ones, that a server without a read key answers to.
    WORDPATCH_ALLOWED_ORIGINS lists the origins whose pages may call the API from a browser.
    """
    from service.api import server

    settings = read_settings(collection, device, runtime).model_copy(update={"originals": originals})
    server.serve(settings, server.listen(host, port))


def read_settings(collection: Path, device: Device, runtime: Runtime = Runtime.AUTO) -> "Settings":
    from pydantic import ValidationError

    from service.settings import Settings

    try:
        return Settings(collection=collection, device=device.value, runtime=runtime.value)
    except ValidationError as error:
        faults = (f"WORDPATCH_{str(fault['loc'][0]).upper()}: {fault['msg']}" for fault in error.errors())
        raise InvalidInputError("; ".join(faults)) from None
