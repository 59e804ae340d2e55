"""wordpatch backend and mirror"""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from service.cli import common
from service.cli.common import CollectionOption, Device, DeviceOption, JsonOption, WaitOption
from store.errors import InvalidInputError


def register(app: typer.Typer) -> None:
    app.command()(backend)
    mirror = typer.Typer(help="Keep read-only copies of a collection on other hosts.", no_args_is_help=True)
    for command in (serve, follow):
        mirror.command()(command)
    app.add_typer(mirror, name="mirror")


def backend(
    name: Annotated[str | None, typer.Argument(help="faiss or milvus. Left out: show the one in use.")] = None,
    uri: Annotated[str | None, typer.Argument(help="Milvus's address, like http://127.0.0.1:19530")] = None,
    collection: CollectionOption = common.DEFAULT_COLLECTION,
    device: DeviceOption = Device.AUTO,
    wait: WaitOption = 10.0,
    as_json: JsonOption = False,
) -> None:
    """Show where the search index lives, or move it.

    Servers go on answering meanwhile. Milvus's token, if it wants one, comes from WORDPATCH_MILVUS_TOKEN.
    """
    if (name, uri is not None) not in ((None, False), ("faiss", False), ("milvus", True)):
        raise InvalidInputError("Run either `wordpatch backend faiss` or `wordpatch backend milvus http://HOST:19530`.")
    from service.operations.backend import describe_backend, switch_backend

    if name:
        with common.progress_bar() as progress:
            switch_backend(collection, uri, device.value, wait, progress)
    status = describe_backend(collection)
    if as_json:
        common.print_json(asdict(status))
    else:
        lines = [
            ("Back end", f"milvus at {status.uri}" if status.uri else status.backend),
            ("Index", status.table),
            ("Others", ", ".join(status.other_tables)),
            ("State", status.problem or ("ready" if status.published else "no index yet. Run: wordpatch train")),
        ]
        common.say("\n".join(f"{label:<10}{value}" for label, value in lines if value))
    if status.problem:
        raise typer.Exit(1)


def serve(
    collection: CollectionOption = common.DEFAULT_COLLECTION,
    host: Annotated[str, typer.Option(help="Any but loopback needs WORDPATCH_MIRROR_KEY.")] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 takes a free one.")] = 8001,
) -> None:
    """On the primary's host: offer the collection to mirrors."""
    from service.api.logs import log_as_json
    from service.api.mirror_feed import feed_server, log
    from service.api.server import address_of, listen
    from store import Collection

    with Collection(collection) as opened:
        server, listener = feed_server(opened, host), listen(host, port)
        log_as_json()
        log.info("Mirrors can follow %s", address_of(listener), extra={"fields": {"url": address_of(listener)}})
        server.run([listener])


def follow(
    primary: Annotated[str, typer.Argument(help="The address of `wordpatch mirror serve`.")],
    collection: CollectionOption = common.DEFAULT_COLLECTION,
    root: Annotated[
        list[str] | None, typer.Option(metavar="NAME=FOLDER", help="Where this host has a root's photos, if elsewhere.")
    ] = None,
    every: Annotated[float, typer.Option(min=0.1, help="Seconds between looks at the primary.")] = 2.0,
    once: Annotated[bool, typer.Option("--once", help="Stop when level with the primary.")] = False,
    wait: WaitOption = 10.0,
) -> None:
    """On another host: copy the primary to a local folder, and keep it level. Serve that folder as usual."""
    from service.api import mirror_feed
    from service.api.logs import log_as_json
    from store.mirror.follower import open_mirror

    folders = {}
    for given in root or ():
        name, _, folder = given.partition("=")
        if not folder or not Path(folder).expanduser().is_dir():
            raise InvalidInputError(f"--root takes a root's name and a folder that exists, as NAME=FOLDER, not {given}")
        folders[name] = Path(folder).expanduser()
    with open_mirror(collection, mirror_feed.RemotePrimary(primary), folders, wait) as mirror:
        if once:
            with common.progress_bar() as progress:
                mirror.pull(progress=progress)
            common.say(f"{collection} is level with the primary.")
        else:
            log_as_json()
            mirror_feed.follow(mirror, every)
