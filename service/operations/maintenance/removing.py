"""Removing photos by the names that a user gives, and asking excluded ones back."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from indexer.excluding import exclude_photos
from indexer.sources.files import as_path, root_folders, split_fingerprint
from store import Collection, previews
from store.errors import InvalidInputError, NotFoundError, WordpatchError
from store.files import is_url
from store.progress import Progress, silent
from store.reader import UPLOADS
from store.records import Name, normal_form
from store.roots import as_stored

Candidates = Callable[[str], list[Name]]
"""Gives at least the names whose paths start with a prefix."""


@dataclass(frozen=True)
class Removed:
    """`note` says what is left: a preview, a copy, or the index's rows, which searches leave out all the same."""

    photos: int
    note: str | None = None
    folders: int = 0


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
            return list(dict.fromkeys((at, path) for _, at, path in opened.names(prefix)))

        nothing = "No photo in the collection is, or is under, '{}'. Nothing was removed."
        meant = [_meaning(opened, given, root, stored, nothing, empty_folders=exclude) for given in photos]
        names = [name for _, found in meant for name in found]
        folders = [(at, f"{path}/") for (at, path), _ in meant if exclude and not opened.find(at, path)]
        copies = _copies_left(opened, names) if exclude else None
        removed = exclude_photos(writer, names, folders) if exclude else writer.remove(names)
        notes = [copies, previews.sweep(opened)]
        try:
            refresh_index(writer, device, progress)
        except (WordpatchError, OSError) as error:
            notes.append(f"The photos are gone from searches, but the index could not be updated: {error}")
        return Removed(removed, " ".join(filter(None, notes)) or None, len(folders))


def _copies_left(collection: Collection, names: list[Name]) -> str | None:
    leaving = {photo.id: photo for name in names if (photo := collection.find(*name))}
    digests = {split_fingerprint(photo.fingerprint)[1] for photo in leaving.values()} - {""}
    copies = [
        f"{photo.root}/{photo.path}"
        for photo in (collection.files() if digests else ())
        if photo.id not in leaving and split_fingerprint(photo.fingerprint)[1] in digests
    ]
    return f"Identical copies stay in the collection: {len(copies):,}, such as {copies[0]}." if copies else None


def readmit(collection: str | Path, photos: Sequence[str] | None, root: str | None = None, wait: float = 10.0) -> int:
    """Let the next indexing run add excluded photos or folders again. None means every one."""
    with Collection(collection) as opened, opened.writer("readmit", wait) as writer:
        excluded = [name for exclusion in opened.excluded() for name in exclusion.names]
        if photos is None:
            root = root and as_stored(opened.manifest.roots, root)
            return writer.readmit(name for name in excluded if root in (None, name[0]))
        nothing = "No excluded photo is, or is under, '{}'. For the list, run: wordpatch excluded"
        return writer.readmit(
            [name for given in photos for name in _meaning(opened, given, root, lambda _: excluded, nothing)[1]]
        )


def _meaning(
    collection: Collection,
    given: str,
    root: str | None,
    candidates: Candidates,
    nothing: str,
    empty_folders: bool = False,
) -> tuple[Name, list[Name]]:
    """The root and path that were meant, and the names there. Ways to read it that disagree are refused."""
    if not given.strip():
        raise InvalidInputError("An empty name would mean every photo. For a whole root, give its name.")
    matches: dict[frozenset[Name], Name] = {}
    for reading in _readings(collection, given, root):
        if found := _names_under(candidates, *reading):
            matches.setdefault(frozenset(found), reading)
    for at, path in _readings(collection, given, root) if empty_folders and not matches else ():
        top = collection.root_folder(at := as_stored(collection.manifest.roots, at))
        if top and ".." not in Path(path).parts and not Path(path).is_absolute() and (top / path).is_dir():
            matches.setdefault(frozenset([(at, path)]), (at, path))
    if not matches:
        raise NotFoundError(nothing.format(given))
    if len(matches) > 1:
        choices = ", ".join(f"--root {name} {path}" for name, path in matches.values())
        raise InvalidInputError(f"'{given}' could mean several things. Choose one: {choices}")
    at, path = next(iter(matches.values()))
    return (as_stored(collection.manifest.roots, at), path), sorted(_names_under(candidates, at, path))


def _readings(collection: Collection, given: str, root: str | None) -> list[Name]:
    """As a path in a root, as ROOT/PATH, and as a path on disk. The path "." is the whole root."""
    path = given if "://" in given else Path(given).as_posix()  # An imported key may be a URL.
    if root is not None:
        return [(root, path)]
    readings = [(name, path) for name in (*collection.manifest.roots, UPLOADS) if path != "."]
    first, _, rest = path.partition("/")
    readings.append((first, rest or "."))
    is_whole = is_url(given) or Path(given).is_dir()
    on_disk = as_path(given) if is_whole else Path(given).parent.resolve() / Path(given).name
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
