"""Naming the folders that photos come from."""

from collections.abc import Iterable, Mapping
from itertools import count
from pathlib import Path

from store.errors import InvalidInputError
from store.reader import UPLOADS
from store.records import normal_form


def location_of(folder: Path, collection_directory: Path) -> str:
    """A folder inside the collection is stored relative to it, so that the two move together."""
    folder, home = folder.resolve(), collection_directory.resolve()
    return str(folder.relative_to(home) if folder.is_relative_to(home) else folder)


def as_stored(roots: Iterable[str], name: str) -> str:
    """A root's name in the Unicode form that the collection has it in. An unknown name stays as it is."""
    alike = [root for root in roots if normal_form(root) == normal_form(name)]
    return alike[0] if alike and name not in alike else name


def root_name(
    roots: Mapping[str, str | None], collection_directory: Path, folder: Path | None, name: str | None = None
) -> str:
    """The name that `Writer.add_root` would give to `folder`. Writes nothing."""
    location = folder and location_of(folder, collection_directory)
    if name is None:
        known = [root for root, stored in roots.items() if location and stored == location]
        base = (folder.resolve().name.encode(errors="replace").decode() if folder else "") or "imported"
        choices = (base if number == 1 else f"{base}-{number}" for number in count(1))
        return known[0] if known else next(root for root in choices if root not in {*roots, UPLOADS})
    if name == UPLOADS or not name.strip() or not name.isprintable() or "/" in name:
        raise InvalidInputError(f"{name!r} cannot name a root: it is reserved, empty or holds a '/'.")
    name = as_stored(roots, name)
    if location and roots.get(name) not in (None, location):
        raise InvalidInputError(
            f"The root '{name}' is {roots[name]}. If it has moved, run: wordpatch relocate {name} {folder}"
        )
    return name
