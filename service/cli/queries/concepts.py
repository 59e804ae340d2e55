"""wordpatch teach and wordpatch concepts"""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from service.cli import common
from service.cli.common import CollectionOption, Device, DeviceOption, JsonOption
from service.cli.options import SheetOption, as_fields
from service.cli.queries.search import box_text
from service.search.queries import numbers
from service.search.wording import sureness
from store.errors import InvalidInputError
from store.records import Box
from store.wording import counted

if TYPE_CHECKING:
    from service.concepts.calls import Concepts
    from service.concepts.schemas import ReviewPatches, SetSummary

NameArgument = Annotated[str, typer.Argument(help="The concept's name.")]
Many = list[str] | None
concepts = typer.Typer(help="List, correct, delete and carry taught concepts. Alone, it lists them.")


def register(app: typer.Typer) -> None:
    app.command()(teach)
    app.add_typer(concepts, name="concepts")


def teach(
    name: Annotated[str | None, typer.Argument(help="The concept's name, which then works as a word.")] = None,
    collection: CollectionOption = common.DEFAULT_COLLECTION,
    query: Annotated[str | None, typer.Option(help='The caption that it starts from, such as "a [dock]".')] = None,
    right: Annotated[Many, typer.Option(metavar="<ids>", help="Patches that are it, such as 12,40.")] = None,
    wrong: Annotated[Many, typer.Option(metavar="<ids>", help="Patches that are not.")] = None,
    box: Annotated[Many, typer.Option(help="One that you drew, as PHOTO:x1,y1,x2,y2. May be repeated.")] = None,
    forget: Annotated[
        Many, typer.Option(help="Take back a patch's mark, or all of a photo's. May be repeated.")
    ] = None,
    done: Annotated[Many, typer.Option(help="A photo in which all now has a right box. May be repeated.")] = None,
    set_name: Annotated[str | None, typer.Option("--set", help="The set whose classes teach each other.")] = None,
    boxes: Annotated[Path | None, typer.Option(help="In place of a name: learn the classes of a COCO file.")] = None,
    classes: Annotated[Many, typer.Option("--class", help="With --boxes: only this class. May be repeated.")] = None,
    k: Annotated[int, typer.Option("-k", min=0, help="How many patches to offer for marking next.")] = 10,
    sheet: SheetOption = None,
    device: DeviceOption = Device.AUTO,
    as_json: JsonOption = False,
) -> None:
    """Make or extend a stored concept, and see which patches to mark next."""
    if boxes and (name or query or right or wrong or box or forget or done or sheet):
        raise InvalidInputError(
            "--boxes takes its names and examples from the file. Only --set and --class go with it."
        )
    if not boxes and (name is None or classes):
        raise InvalidInputError("Give the concept's name, or a COCO file with --boxes FILE.")
    marks, drawn = as_fields({"right": right, "wrong": wrong}), list(map(_drawn, box or ()))
    from service.concepts import calls
    from service.engine import Engine
    from service.pictures.sheet import save_sheet

    with Engine(collection, device.value) as engine:
        if name is None:
            taught, offered = calls.teach_boxes(engine, boxes or "", set=set_name, classes=classes or ()), None
        else:
            taught = calls.teach(
                engine, name, query, boxes=drawn, forget=forget or (), done=done or (), set=set_name, **marks
            )
            offered = (
                calls.Concepts(engine).to_mark(name, k=k) if k and engine.searcher().probe.card.calibrated else None
            )
        if sheet and offered:
            save_sheet(offered.sheet(), sheet)
    if as_json:
        common.print_json(taught.model_dump(mode="json") | {"next": offered and offered.model_dump(mode="json")})
        return
    _print_sets([taught])
    if offered:
        _print_offered(offered)


def _drawn(text: str) -> tuple[str, Box]:
    photo, _, corners = text.rpartition(":")
    if not photo:
        raise InvalidInputError("--box takes a photo and its corners, such as dogs/rex.jpg:10,20,110,180.")
    return photo, numbers(corners, float, 4, "The corners of --box")


def _print_offered(offered: "ReviewPatches") -> None:
    common.say("\n" + "\n".join(each.in_words() for each in offered.concepts))
    if offered.patches:
        common.say("\nMarks on these would teach it most:")
        rows = (
            (sureness(hit.probability, hit.score), f"{hit.root}/{hit.image}", box_text(hit.box), hit.checked_id)
            for hit in offered.patches
        )
        common.print_table(("probability", "photo", "box", "patch"), rows)


def _print_sets(sets: list["SetSummary"]) -> None:
    rows = (
        (concept.name, concept.caption, concept.right, concept.wrong, each.name, f"{each.done:,} of {each.photos:,}")
        for each in sets
        for concept in each.concepts
    )
    common.print_table(("concept", "query", "right", "wrong", "set", "finished photos"), rows)
    for note in (note for each in sets for note in each.notes):
        common.say(note)


def _opened(collection: Path) -> "Concepts":
    from service.concepts.calls import Concepts

    return Concepts(collection)


@concepts.callback(invoke_without_command=True)
def listing(
    context: typer.Context, collection: CollectionOption = common.DEFAULT_COLLECTION, as_json: JsonOption = False
) -> None:
    if context.invoked_subcommand:
        context.default_map = {context.invoked_subcommand: {"collection": collection}}
    elif as_json:
        common.print_json({"sets": [each.model_dump(mode="json") for each in _opened(collection).sets()]})
    elif sets := _opened(collection).sets():
        _print_sets(sets)
    else:
        common.say('Nothing has been taught. Start with: wordpatch teach NAME --query "a [dock]"')


@concepts.command()
def show(
    name: NameArgument, collection: CollectionOption = common.DEFAULT_COLLECTION, as_json: JsonOption = False
) -> None:
    """List a concept's examples. `teach --right`, `--wrong` and `--forget` correct them."""
    details = _opened(collection).get(name)
    if as_json:
        common.print_json(details.model_dump(mode="json"))
        return
    rows = [
        ("right" if box.right else "wrong", f"{photo.root}/{photo.image}", box_text(box.box), box.checked_id or "none")
        for photo in details.photos
        for box in photo.boxes
    ]
    common.print_table(("verdict", "photo", "box", "patch"), rows)
    if (away := details.right + details.wrong - len(rows)) > 0:
        common.say(f"It also has {counted(away, 'example')} from photos that are not in this collection.")


@concepts.command()
def rename(
    name: NameArgument,
    new_name: Annotated[str, typer.Argument(help="Its name from now on.")],
    collection: CollectionOption = common.DEFAULT_COLLECTION,
    whole_set: Annotated[bool, typer.Option("--set", help="The name is a set's.")] = False,
) -> None:
    """Rename a concept, or a set."""
    opened = _opened(collection)
    _print_sets([(opened.rename_set if whole_set else opened.update)(name, new_name)])


@concepts.command()
def move(
    name: NameArgument,
    set_name: Annotated[str, typer.Argument(metavar="SET", help="The set that it joins, which may be new.")],
    collection: CollectionOption = common.DEFAULT_COLLECTION,
) -> None:
    """Move a concept to another set, with its examples."""
    _print_sets([_opened(collection).update(name, set=set_name)])


@concepts.command()
def delete(
    name: NameArgument,
    collection: CollectionOption = common.DEFAULT_COLLECTION,
    whole_set: Annotated[
        bool, typer.Option("--set", help="Delete the set of that name, with all its concepts.")
    ] = False,
) -> None:
    """Delete a concept with its examples."""
    _opened(collection).delete(name, whole_set)
    common.say(f"Deleted '{name}'.")


@concepts.command()
def export(
    name: Annotated[str, typer.Argument(help="A concept's name, or a set's.")],
    out: Annotated[Path, typer.Option("--out", "-o", help="A new JSON file.")],
    collection: CollectionOption = common.DEFAULT_COLLECTION,
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace the file.")] = False,
    whole_set: Annotated[bool, typer.Option("--whole-set", help="Take the set, if a concept has its name.")] = False,
) -> None:
    """Write a concept into a file, for another collection with the same models."""
    _opened(collection).export_file(name, out, overwrite, whole_set)
    common.note(f"Wrote {out}")


@concepts.command("import")
def import_file(
    file: Annotated[Path, typer.Argument(help="What `concepts export` wrote.")],
    collection: CollectionOption = common.DEFAULT_COLLECTION,
    name: Annotated[str | None, typer.Option(help="Another name for the concept, or for a set of several.")] = None,
) -> None:
    """Add a concept from a file. The collection needs none of its photos."""
    _print_sets([_opened(collection).import_file(file, name)])
