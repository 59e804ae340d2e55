"""The one way to write a file or folder that a user names: all or nothing, and never over their own work."""

import hashlib
import secrets
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Literal

from store.errors import InvalidInputError
from store.files import sha256, sync
from store.machine.cache import cache_folder

Replace = Literal["nothing", "ours", "anything"]
"""What may stand in a file's place. "ours" is what was written here under that name, and has not been changed."""


def replacing(overwrite: bool) -> Replace:
    """For the commands that have --overwrite."""
    return "anything" if overwrite else "nothing"


def require_free_file(path: Path, replace: Replace = "ours") -> None:
    """For commands to call before their work. An empty file holds nothing to lose."""
    if not path.exists() or _is_stream(path):
        return
    if not path.is_file():
        raise InvalidInputError(f"{path} exists and is not a file. Give another name.")
    if replace == "anything" or not path.stat().st_size:
        return
    if replace == "nothing":
        raise InvalidInputError(f"{path} exists. Give a new name, or replace it with --overwrite.")
    if not is_ours(path):
        raise InvalidInputError(f"{path} exists, and is not as wordpatch wrote it. Give a new name, or delete it.")


def is_ours(file: Path) -> bool:
    return _receipt(file.resolve()).exists()


def require_free_folder(path: Path) -> None:
    """A folder with anything in it is never replaced."""
    if path.exists() and not path.is_dir():
        raise InvalidInputError(f"{path} exists and is not a folder. Give another name.")
    if path.exists() and _is_in_use(path):
        raise InvalidInputError(f"The folder {path} is not empty. Give a new name, or empty it first.")


@contextmanager
def writing_file(path: Path, replace: Replace = "ours") -> Iterator[Path]:
    """Gives a draft of the same name to write, which takes the file's place if the block ends well."""
    require_free_file(path, replace)
    if _is_stream(path):
        yield path
        return
    target = path.resolve()
    with _draft_in(target.parent) as folder:
        yield (draft := folder / path.name)
        draft = draft.rename(folder / target.name)
        sync(draft)
        require_free_file(path, replace)  # Again, since writing may have taken long.
        if replace != "nothing":
            with suppress(OSError):
                _receipt(draft).touch()
        target.parent.mkdir(parents=True, exist_ok=True)
        draft.replace(target)


def write_file(path: Path, pieces: Iterable[bytes], replace: Replace = "ours") -> None:
    with writing_file(path, replace) as draft, draft.open("wb") as file:
        file.writelines(pieces)


def write_folder(path: Path, files: Iterable[tuple[str, Iterable[bytes]]]) -> None:
    """An empty folder is filled, not replaced: it may be a mounted volume, or the folder that a shell is in.

    A name that ends in a slash is an empty subfolder.
    """
    path = path.resolve()
    with _draft_in(path) as draft:
        for name, pieces in files:
            (draft / name if name.endswith("/") else (draft / name).parent).mkdir(parents=True, exist_ok=True)
            if not name.endswith("/"):
                with (draft / name).open("xb") as file:
                    file.writelines(pieces)
        if not path.exists():
            path.parent.mkdir(parents=True, exist_ok=True)
            draft.rename(path)
        elif _is_in_use(path):
            raise InvalidInputError(f"Something else wrote into {path} meanwhile, so nothing was saved there.")
        else:
            for entry in list(draft.iterdir()):
                entry.rename(path / entry.name)


def _receipt(file: Path) -> Path:
    """An empty file in the cache that stands for this name and content. It serves for files of any format."""
    name = f"{file.name}\0{sha256(file)}".encode(errors="surrogateescape")
    return cache_folder("written") / hashlib.sha256(name).hexdigest()[:32]


def _is_stream(path: Path) -> bool:
    """Such as /dev/stdout or /dev/null."""
    return path.is_char_device() or path.is_fifo()


def _is_in_use(folder: Path) -> bool:
    """Hidden entries, such as .gitkeep or a killed run's draft, do not count: no file of ours has such a name."""
    return any(not entry.name.startswith(".") for entry in folder.iterdir())


@contextmanager
def _draft_in(folder: Path) -> Iterator[Path]:
    """A hidden folder in that one or in its nearest parent that exists, which puts it on the same disk."""
    home = next(each for each in (folder, *folder.parents) if each.exists())
    draft = home / f".wordpatch-{secrets.token_hex(4)}.draft"
    try:
        draft.mkdir()
    except OSError as error:
        raise InvalidInputError(f"Nothing can be written in {home}: {error.strerror}.") from None
    try:
        yield draft
    finally:
        shutil.rmtree(draft, ignore_errors=True)
