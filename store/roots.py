"""Naming the folders that photos come from."""

from collections.abc import Iterable, Mapping
from itertools import count
from pathlib import Path

from store.errors import InvalidInputError
from store.files import is_url
from store.reader import UPLOADS
from store.records import normal_form
from store.wording import command_line


def location_of(folder: Path | str, collection_directory: Path) -> str:
    """A folder inside the collection is stored relative to it, so that the two move together. A URL stays as it is."""
    if is_url(folder):
        return str(folder)
    path, home = Path(folder).resolve(), collection_directory.resolve()
    return str(path.relative_to(home) if path.is_relative_to(home) else path)


def is_inside(location: str | None) -> bool:
    """Whether a root with that stored location lies in the collection's own folder."""
    return bool(location) and not is_url(location) and not Path(location or "").is_absolute()


def as_stored(roots: Iterable[str], name: str) -> str:
    """A root's name in the Unicode form that the collection has it in. An unknown name stays as it is."""
    alike = [root for root in roots if normal_form(root) == normal_form(name)]
    return alike[0] if alike and name not in alike else name


def root_name(
    roots: Mapping[str, str | None], collection_directory: Path, folder: Path | str | None, name: str | None = None
) -> str:
    """The name that `Writer.add_root` would give to `folder`. Writes nothing."""
    location = location_of(folder, collection_directory) if folder else None
    if name is None:
        known = [root for root, stored in roots.items() if location and stored == location]
        place = Path(folder or "/") if is_url(folder) else Path(folder or "/").resolve()
        base = place.name.encode(errors="replace").decode() or "imported"
        choices = (base if number == 1 else f"{base}-{number}" for number in count(1))
        return known[0] if known else next(root for root in choices if root not in {*roots, UPLOADS})
    if name == UPLOADS or not name.strip() or not name.isprintable() or "/" in name:
        raise InvalidInputError(f"{name!r} cannot name a root: it is reserved, empty or holds a '/'.")
    name = as_stored(roots, name)
    if location and roots.get(name) not in (None, location):
        raise InvalidInputError(
            f"The root '{name}' is {roots[name]}. If it has moved, run: {command_line('relocate', name, folder)}"
        )
    return name
