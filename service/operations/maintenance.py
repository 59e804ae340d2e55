"""Checking, repairing, removing and re-pointing."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from indexer.sources import root_folders
from probe import load_published
from service.operations.gpu_check import Agreement, compare_with_cpu
from service.operations.publishing import rebuild_index, refresh_index
from store import Collection, Writer
from store.errors import InvalidInputError, NotFoundError, WordpatchError
from store.index.faiss.candidates import faiss_device
from store.parts import REPAIR, remove_unused
from store.progress import Progress, silent
from store.verify import Findings, verify
from store.writer import UPLOADS


@dataclass(frozen=True)
class Checked:
    findings: Findings
    repaired: str | None
    gpu: list[Agreement]

    @property
    def ok(self) -> bool:
        return self.findings.ok and all(agreement.ok for agreement in self.gpu)


def check(
    collection: str | Path, repair: bool = False, device: str = "auto", wait: float = 10.0, progress: Progress = silent
) -> Checked:
    faiss_device(device)
    with Collection(collection) as opened:
        with opened.writer("check", wait) as writer:
            repaired = _repair(writer, device, progress) if repair else None
            findings = verify(writer, progress)
            if opened.manifest.publication and not findings.derived:
                try:
                    load_published(opened)
                except WordpatchError as error:
                    findings.derived.append(str(error) if REPAIR in str(error) else f"{error} Or: {REPAIR}")
        return Checked(findings, repaired, compare_with_cpu(opened) if device == "cuda" and findings.ok else [])


def _repair(writer: Writer, device: str, progress: Progress) -> str:
    collection = writer.collection
    outcome = rebuild_index(writer, device, progress)
    remove_unused(collection)
    uploaded = {photo.file for photo in collection.photos() if photo.root == UPLOADS}
    for file in (collection.directory / UPLOADS).glob("*"):  # Left by uploads that were cut short.
        if file.name not in uploaded and file.is_file():
            file.unlink()
    return outcome


def remove(
    collection: str | Path,
    photos: Sequence[str],
    root: str | None = None,
    device: str = "auto",
    wait: float = 10.0,
    progress: Progress = silent,
) -> int:
    """Remove photos or whole folders: all of them, or none if one name matches nothing."""
    faiss_device(device)
    with Collection(collection) as opened, opened.writer("remove", wait) as writer:
        try:
            return writer.remove({name for given in photos for name in _photos_meant(opened, given, root)})
        finally:
            refresh_index(writer, device, progress)


def _photos_meant(collection: Collection, given: str, root: str | None) -> list[tuple[str, str]]:
    """A name can be read in several ways, and is refused if they disagree."""
    if not given.strip():
        raise InvalidInputError("An empty name would mean every photo. To remove a whole root, give its name.")
    path = given if "://" in given else Path(given).as_posix()  # An imported key may be a URL.
    roots = [*collection.manifest.roots, UPLOADS]
    readings = [(name, path) for name in roots if root in (None, name) and (root or path != ".")]
    if root is None:
        first, _, rest = path.partition("/")
        readings.append((first, rest or "."))
        on_disk = Path(given).resolve() if Path(given).is_dir() else Path(given).parent.resolve() / Path(given).name
        folders = [(name, at) for name, at in root_folders(collection) if on_disk.is_relative_to(at)]
        readings += [(name, on_disk.relative_to(at).as_posix()) for name, at in folders[:1]]
    matches = {reading: found for reading in readings if (found := _photos_under(collection, *reading))}
    if not matches:
        raise NotFoundError(f"No photo in the collection is, or is under, '{given}'. Nothing was removed.")
    if len(matches) > 1:
        choices = ", ".join(f"--root {name} {path}" for name, path in matches)
        raise InvalidInputError(f"'{given}' could mean several things. Choose one: {choices}")
    return next(iter(matches.values()))


def _photos_under(collection: Collection, root: str, path: str) -> list[tuple[str, str]]:
    candidates = collection.names("" if path == "." else path)
    return [
        (root, name)
        for _, at, name in candidates
        if at == root and (path in (".", name) or name.startswith(f"{path}/"))
    ]


def relocate(collection: str | Path, root: str, folder: Path, wait: float = 10.0) -> tuple[int, int]:
    """Re-point a root, and return how many of its photos are there, of how many."""
    with Collection(collection) as opened, opened.writer("relocate", wait) as writer:
        files = [photo.file for photo in opened.photos() if photo.root == root and photo.file]
        found = sum((folder / file).is_file() for file in files)
        if files and not found:
            raise InvalidInputError(f"{folder} holds none of the photos of '{root}', such as {files[0]}.")
        writer.relocate(root, folder)
        return found, len(files)
