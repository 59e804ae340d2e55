"""Removing photos by the names that a user gives, and asking excluded ones back."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from indexer.sources.files import root_folders
from store import Collection
from store.errors import InvalidInputError, NotFoundError, WordpatchError
from store.progress import Progress, silent
from store.reader import UPLOADS
from store.records import Name, normal_form
from store.roots import as_stored

Candidates = Callable[[str], list[Name]]
"""Gives at least the names whose paths start with a prefix."""


@dataclass(frozen=True)
class Removed:
    """`note` says why the index could not be updated. Searches leave the photos out all the same."""

    photos: int
    note: str | None = None


def remove(
    collection: str | Path,
    photos: Sequence[str],
    root: str | None = None,
    device: str = "auto",
    wait: float = 10.0,
    progress: Progress = silent,
    exclude: bool = False,
) -> Removed:
    """Remove photos or whole folders: all of them, or none if one name matches nothing."""
    from service.operations.publishing import refresh_index  # These load FAISS, which `readmit` does not need.
    from store.index import faiss_device

    faiss_device(device)
    with Collection(collection) as opened, opened.writer("remove", wait) as writer:

        def stored(prefix: str) -> list[Name]:
            return [(at, path) for _, at, path in opened.names(prefix)]

        nothing = "No photo in the collection is, or is under, '{}'. Nothing was removed."
        names = [name for given in photos for name in _names_meant(opened, given, root, stored, nothing)]
        removed = writer.exclude(names) if exclude else writer.remove(names)
        try:
            refresh_index(writer, device, progress)
        except (WordpatchError, OSError) as error:
            return Removed(removed, f"The photos are gone from searches, but the index could not be updated: {error}")
        return Removed(removed)


def readmit(collection: str | Path, photos: Sequence[str] | None, root: str | None = None, wait: float = 10.0) -> int:
    """Let the next indexing run add excluded photos or folders again. None means every one."""
    with Collection(collection) as opened, opened.writer("readmit", wait) as writer:
        excluded = [(exclusion.root, exclusion.path) for exclusion in opened.excluded()]
        if photos is None:
            root = root and as_stored(opened.manifest.roots, root)
            return writer.readmit(name for name in excluded if root in (None, name[0]))
        nothing = "No excluded photo is, or is under, '{}'. For the list, run: wordpatch excluded"
        return writer.readmit(
            [name for given in photos for name in _names_meant(opened, given, root, lambda _: excluded, nothing)]
        )


def _names_meant(
    collection: Collection, given: str, root: str | None, candidates: Candidates, nothing: str
) -> list[Name]:
    """A name can be read in several ways, and is refused if they disagree."""
    if not given.strip():
        raise InvalidInputError("An empty name would mean every photo. For a whole root, give its name.")
    matches: dict[frozenset[Name], Name] = {}
    for reading in _readings(collection, given, root):
        if found := _names_under(candidates, *reading):
            matches.setdefault(frozenset(found), reading)
    if not matches:
        raise NotFoundError(nothing.format(given))
    if len(matches) > 1:
        choices = ", ".join(f"--root {name} {path}" for name, path in matches.values())
        raise InvalidInputError(f"'{given}' could mean several things. Choose one: {choices}")
    return sorted(next(iter(matches)))


def _readings(collection: Collection, given: str, root: str | None) -> list[Name]:
    """As a path in a root, as ROOT/PATH, and as a path on disk. The path "." is the whole root."""
    path = given if "://" in given else Path(given).as_posix()  # An imported key may be a URL.
    if root is not None:
        return [(root, path)]
    readings = [(name, path) for name in (*collection.manifest.roots, UPLOADS) if path != "."]
    first, _, rest = path.partition("/")
    readings.append((first, rest or "."))
    on_disk = Path(given).resolve() if Path(given).is_dir() else Path(given).parent.resolve() / Path(given).name
    for name, folder in root_folders(collection):
        if Path(normal_form(str(on_disk))).is_relative_to(normal_form(str(folder))):
            return [*readings, (name, Path(*on_disk.parts[len(folder.parts) :]).as_posix())]
    return readings


def _names_under(candidates: Candidates, root: str, path: str) -> list[Name]:
    wanted = normal_form(path)
    names = [name for name in candidates("" if path == "." else path) if normal_form(name[0]) == normal_form(root)]
    under = [name for name in names if path == "." or f"{normal_form(name[1])}/".startswith(f"{wanted}/")]
    # Two files may differ only in their Unicode form. The one that is spelled as given is then meant.
    twins = [name for name in under if normal_form(name[1]) == wanted]
    return [(root, path)] if len(twins) > 1 and (root, path) in twins else under
