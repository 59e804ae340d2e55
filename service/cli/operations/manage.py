"""wordpatch info, check, remove, excluded, readmit, relocate and backup"""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from service.cli import common
from service.cli.common import CollectionOption, Device, DeviceOption, JsonOption, WaitOption
from store.errors import InvalidInputError
from store.wording import counted

_NAMED = 10

RootOption = Annotated[str | None, typer.Option(help="The root that the paths are in; '.' then means all of it.")]


def register(app: typer.Typer) -> None:
    for command in (info, check, remove, excluded, readmit, relocate, backup):
        app.command()(command)


def info(collection: CollectionOption = common.DEFAULT_COLLECTION, as_json: JsonOption = False) -> None:
    """Describe a collection."""
    from service.operations.overview import describe
    from store import Collection

    with Collection(collection) as opened:
        described = describe(opened)
        folders = {root: opened.root_location(root) for root in described.roots}
        kept_out = len(opened.excluded())
    if as_json:
        common.print_json(described.model_dump(mode="json"))
        return
    lines = [
        ("Holds", f"{described.photos:,} photos, {described.regions:,} regions, {described.captions:,} captions"),
        *([("Videos", f"{described.videos:,}, with {described.frames:,} of those photos")] if described.videos else []),
        ("Features", str(described.space)),
        *(
            ("Embedding", f"{name}: {each.model}, for {each.photos:,} photos")
            for name, each in described.embeddings.items()
        ),
        *([] if described.embeddings else [("Embedding", "none; `wordpatch upgrade` makes them from the pictures")]),
        *(("Root", f"{root}: {folder or 'no pictures'}") for root, folder in folders.items()),
    ]
    if kept_out:
        lines.append(("Excluded", f"{kept_out:,} photos; `wordpatch excluded` lists them"))
    if probe := described.probe:
        origin = f"{'shipped, ' if probe.shipped else ''}trained on {probe.trained_on_photos:,} photos"
        lines.append(("Probe", f"{probe.recipe} recipe over {probe.encoder} ({origin})"))
    if index := described.index:
        kinds = [
            f"{shard['rows']:,} regions, " + (f"recall@10 {shard['recall']:.3f}" if shard["probes"] else "exact")
            for shard in index.details.get("shards", ())
        ]
        lines.append(("Index", "; ".join([index.backend, *kinds])))
    common.say("\n".join(f"{name:<10}{value}" for name, value in lines))
    for sentence in filter(None, (described.message, *described.advice)):
        common.say(sentence)


def check(
    collection: CollectionOption = common.DEFAULT_COLLECTION,
    repair: Annotated[bool, typer.Option("--repair", help="Rebuild the index from the records.")] = False,
    device: DeviceOption = Device.AUTO,
    wait: WaitOption = 10.0,
    as_json: JsonOption = False,
) -> None:
    """Verify records, index and checksums.

    With --device cuda, also compare the GPU's results with the CPU's.
    """
    from service.operations.maintenance import checking

    with common.progress_bar() as progress:
        checked = checking.check(collection, repair, device.value, wait, progress)
    findings = checked.findings
    if as_json:
        common.print_json({"ok": checked.ok, **asdict(checked)})
    else:
        for line in (checked.repaired, *findings.records, *findings.derived, *map(str, checked.gpu)):
            if line:
                common.say(line)
        if missing := findings.missing_photos:
            common.say(
                f"{counted(len(missing), 'photo is', 'photos are')} missing, so there are no crops of "
                f"{', '.join(missing[:_NAMED])}. "
                "If their folder has moved, use `relocate`; if they are gone, `index --prune`."
            )
        if repair and not checked.repaired:
            common.say("Nothing was changed.")
        common.say("The collection is sound." if checked.ok else "The check failed.")
    if not checked.ok:
        raise typer.Exit(1)


def remove(
    photos: Annotated[list[str], typer.Argument(help="Photos or folders: on disk, ROOT/PATH, or a path in a root.")],
    collection: CollectionOption = common.DEFAULT_COLLECTION,
    root: RootOption = None,
    exclude: Annotated[bool, typer.Option("--exclude", help="Also keep them out of later `index` runs.")] = False,
    device: DeviceOption = Device.AUTO,
    wait: WaitOption = 10.0,
    as_json: JsonOption = False,
) -> None:
    """Remove photos from a collection. Your own files are not touched."""
    from service.operations.maintenance import removing

    with common.progress_bar() as progress:
        removed = removing.remove(collection, photos, root, device.value, wait, progress, exclude)
    if removed.note:
        common.note(removed.note)
    if as_json:
        common.print_json({"removed": removed.photos})
    else:
        kept_out = " `index` passes over them until you run `wordpatch readmit`." if exclude else ""
        later = " That holds for photos that arrive in the folder later, too." if removed.folders else ""
        common.say(f"Removed {counted(removed.photos, 'photo')}.{kept_out}{later}")


def excluded(collection: CollectionOption = common.DEFAULT_COLLECTION, as_json: JsonOption = False) -> None:
    """List the removed photos and folders that `index` passes over."""
    from store import Collection

    with Collection(collection) as opened:
        exclusions = opened.excluded()
    if as_json:
        common.print_json({"exclusions": [{"root": each.root, "image": each.path} for each in exclusions]})
    else:
        common.say("\n".join(f"{each.root}/{each.path}" for each in exclusions) or "No photo is excluded.")


def readmit(
    photos: Annotated[list[str] | None, typer.Argument(help="Photos or folders, named as for `remove`.")] = None,
    collection: CollectionOption = common.DEFAULT_COLLECTION,
    root: RootOption = None,
    everything: Annotated[bool, typer.Option("--all", help="Every excluded photo.")] = False,
    wait: WaitOption = 10.0,
    as_json: JsonOption = False,
) -> None:
    """Ask excluded photos back. The next `index` run adds them, with their captions."""
    if bool(photos) == everything:
        raise InvalidInputError("Either name the photos or pass --all. For the list, run: wordpatch excluded")
    from service.operations.maintenance import removing

    readmitted = removing.readmit(collection, photos or None, root, wait)
    if as_json:
        common.print_json({"readmitted": readmitted})
    else:
        common.say(
            f"{counted(readmitted, 'photo is', 'photos are')} no longer excluded. The next `wordpatch index` adds them."
        )


def relocate(
    root: Annotated[str, typer.Argument(help="The root's name, as `info` shows it.")],
    folder: Annotated[str, typer.Argument(help="Where its photos are now: a folder, or a bucket's URL.")],
    collection: CollectionOption = common.DEFAULT_COLLECTION,
    wait: WaitOption = 10.0,
) -> None:
    """Point a root at its folder's new place."""
    from service.operations.maintenance import relocating

    found, total = relocating.relocate(collection, root, folder, wait)
    common.say(f"The root '{root}' is now {folder}, which holds {found} of its {total} photos.")


def backup(
    destination: Annotated[Path, typer.Argument(help="A new folder.")],
    collection: CollectionOption = common.DEFAULT_COLLECTION,
) -> None:
    """Copy a collection, even while it is in use, and verify the copy."""
    from store.maintenance.backup import backup as copy
    from store.maintenance.verify import open_maybe_damaged

    with open_maybe_damaged(collection) as opened, common.progress_bar() as progress:
        left_out = copy(opened, destination, progress)
        if not left_out and opened.manifest.options.get("backend", "faiss") != "faiss":
            left_out = ["The index is on a server and is not copied."]
    for sentence in left_out:
        common.note(f"{sentence} After a restore, run: wordpatch check --repair")
    common.say(f"Copied to {destination}. It is a collection like any other: use it with -c.")
