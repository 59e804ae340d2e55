"""From the paths that a user gives to readers of features."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Protocol

from indexer.importing.npz import NpzFiles
from indexer.importing.rows import DecodedRow, FeatureRow
from indexer.importing.tsv import TsvFile
from indexer.sources.files import printable
from store.errors import InvalidInputError


class FeatureReader(Protocol):
    path: Path
    size: int

    def rows(self) -> Iterator[FeatureRow]: ...

    def space(self, sample: list[DecodedRow]) -> str:
        """The name of the default feature space, given the first rows."""


def find_readers(paths: Sequence[Path], allow_pickle: bool) -> list[FeatureReader]:
    """Sorted, so that the order in which files are named changes nothing."""
    found: dict[Path, tuple[Path, Path]] = {}
    for path in paths:
        if not (path.is_dir() or path.is_file()):
            raise InvalidInputError(f"There is no file or folder at {path}.")
        files = _files_in(path) if path.is_dir() else [path] if path.suffix != ".lineidx" else []
        found |= {file.resolve(): (file, path if path.is_dir() else path.parent) for file in files}
    if not found:
        raise InvalidInputError(f"There are no .tsv or .npz files in {', '.join(map(str, paths))}.")
    ordered = [found[real] for real in sorted(found)]
    readers: list[FeatureReader] = [TsvFile(file) for file, _ in ordered if not _is_npz(file)]
    if packed := {file: top for file, top in ordered if _is_npz(file)}:
        readers.append(NpzFiles(_keys(packed), allow_pickle))
    return readers


def _is_npz(file: Path) -> bool:
    return file.suffix.lower() == ".npz"


def _files_in(folder: Path) -> list[Path]:
    def holds_features(file: Path) -> bool:
        return _is_npz(file) or file.name.lower().rstrip("0123456789").rstrip(".").endswith(".tsv")

    visible = (file for file in folder.rglob("*") if not any(part[0] == "." for part in file.relative_to(folder).parts))
    return [file for file in visible if holds_features(file) and not file.is_dir()]


def _keys(tops: dict[Path, Path]) -> dict[Path, str]:
    """A file's stem names its photo. Where stems repeat, their folders are needed to tell them apart."""
    if len({file.stem for file in tops}) == len(tops):
        return {file: printable(file.stem) for file in tops}
    several = len(set(tops.values())) > 1
    return {
        file: printable(file.relative_to(top.parent if several else top).with_suffix("").as_posix())
        for file, top in tops.items()
    }
