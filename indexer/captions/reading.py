"""Reading the captions of a file or a folder."""

import os
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import TemporaryDirectory

from indexer.captions.fetching import download, names_by_folder
from indexer.captions.formats import read_file
from indexer.captions.formats.document import Document
from indexer.captions.formats.sidecars import is_numbers, owners_of, read_sidecars
from indexer.sources import bucket
from indexer.sources.base import FileState, is_passed_over
from indexer.sources.files import as_location, as_path, state_of
from store.errors import InvalidInputError
from store.inputs.text import clean_text

_METADATA = ("metadata.jsonl", "metadata.csv", "metadata.parquet")
# What data frames, databases and spreadsheets write for a missing value.
_NO_CAPTION = {"", "-", "nan", "null", "none", "na", "n/a", "#n/a", "<na>", "\\n"}


@dataclass(eq=False, repr=False)
class CaptionSet(dict[str, list[str]]):
    """Each photo's name with its captions in order, and the folder in which they were read.

    With `from_folder`, the names are known to start from `folder`. `shared_sidecars` are text files that several
    photos could own, and `label_files` counts those that hold no captions.
    """

    folder: Path
    from_folder: bool = False
    shared_sidecars: list[str] = field(default_factory=list)
    label_files: int = 0

    def add(self, captioned: Iterable[tuple[str, str]], prefix: str = "") -> None:
        for name, text in captioned:
            caption = clean_text(text)
            if caption.lower() not in _NO_CAPTION:
                self.setdefault(name if name.startswith("/") else prefix + name, []).append(caption)


def read_captions(source: str | Path, column: str | None = None, photo_column: str | None = None) -> CaptionSet:
    """`column` holds the captions and `photo_column` the photos' names, for a file in which that is not clear."""
    if isinstance(path := as_location(source), str):
        return _read_bucket(path, column, photo_column)
    if not path.exists():
        raise InvalidInputError(f"There is no caption file or folder at {path}.")
    if path.is_dir():
        return _read_folder(path, _folders(path), column, photo_column)
    captions = CaptionSet(path.parent.resolve())
    captions.add(_read_texts(Document(path, column, photo_column)))
    if not captions:
        raise InvalidInputError(f"{path} holds no captions.")
    return captions


def caption_files(source: str | Path) -> dict[str, FileState]:
    """The files that `read_captions` would read."""
    if isinstance(path := as_location(source), str):
        objects = bucket.files_under(path)
        return {file: objects[file] for file in _in_bucket(path, objects) if file in objects}
    files = [folder / name for folder, names in _folders(path) for name in _wanted(names)] if path.is_dir() else [path]
    return {file: state for file in map(str, files) if (state := state_of(file))}


def _wanted(names: list[str]) -> list[str]:
    return [*owners_of(names), *(name for name in names if name.lower() in _METADATA)]


def _in_bucket(url: str, objects: Collection[str]) -> list[str]:
    if url in objects:
        return [url]
    return [f"{url}/{at}{name}" for at, names in names_by_folder(url, objects).items() for name in _wanted(names)]


def _read_bucket(url: str, column: str | None, photo_column: str | None) -> CaptionSet:
    if not (objects := bucket.files_under(url)):
        raise InvalidInputError(f"There is no caption file or folder at {url}.")
    home = url.rpartition("/")[0] if url in objects else url
    with TemporaryDirectory() as temporary:
        top = Path(temporary)
        download(copies := {file: top / file[len(home) :].lstrip("/") for file in _in_bucket(url, objects)})
        try:
            if url in objects:
                captions = read_captions(copies[url], column, photo_column)
            else:
                folders = ((top / at, names) for at, names in names_by_folder(url, objects).items())
                captions = _read_folder(top, folders, column, photo_column)
        except InvalidInputError as error:
            raise InvalidInputError(str(error).replace(temporary, home)) from None
    captions.folder = as_path(home)
    return captions


def _read_texts(document: Document) -> list[tuple[str, str]]:
    captioned = list(read_file(document))
    texts = [text for _, text in captioned if text.strip()]
    if texts and all(map(is_numbers, texts)):
        raise InvalidInputError(f"{document.path} holds numbers where captions should be. Is a column missing?")
    return captioned


def _read_folder(
    top: Path, folders: Iterable[tuple[Path, list[str]]], column: str | None, photo_column: str | None
) -> CaptionSet:
    captions = CaptionSet(top.resolve(), from_folder=True)
    for folder, files in folders:
        prefix = "".join(part + "/" for part in folder.relative_to(top).parts)
        for file in files:
            if file.lower() in _METADATA:
                captions.add(_read_texts(Document(folder / file, column, photo_column)), prefix)
        sidecars = read_sidecars(folder, files)
        captions.add(sidecars.captions, prefix)
        captions.shared_sidecars += [prefix + file for file in sidecars.shared]
        captions.label_files += sidecars.label_files
    if captions:
        return captions
    if captions.shared_sidecars:
        raise InvalidInputError(
            f"{top / captions.shared_sidecars[0]} is ambiguous: several photos have its name. "
            "Add the photo's suffix to it, as in dog.jpg.txt."
        )
    labels = " Its text files are label files, with boxes or numbers." if captions.label_files else ""
    raise InvalidInputError(
        f"{top} holds no captions.{labels} Expected {', '.join(_METADATA)}, or photo.txt beside photo.jpg."
    )


def _folders(top: Path) -> Iterator[tuple[Path, list[str]]]:
    visited = set()
    for folder, subfolders, files in os.walk(top, followlinks=True):
        if (real := Path(folder).resolve()) in visited:
            subfolders.clear()
            continue
        visited.add(real)
        subfolders[:] = sorted(name for name in subfolders if not is_passed_over(name))
        yield Path(folder), sorted(name for name in files if not is_passed_over(name))
