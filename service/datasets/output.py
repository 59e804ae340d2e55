"""Putting an export's files on disk, all or nothing, or into a stream."""

import io
import secrets
import shutil
import time
import zipfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from service.datasets.export import File
from store.errors import InvalidInputError
from store.files import sync

_PIECE_BYTES = 1 << 18


def require_free(path: Path, folder: bool, overwrite: bool = False) -> None:
    """An empty file or folder holds nothing to lose. A folder with anything in it is never replaced."""
    if not path.exists():
        return
    if not (path.is_dir() if folder else path.is_file()):
        raise InvalidInputError(f"{path} exists and is not a {'folder' if folder else 'file'}. Give another name.")
    if folder and _is_in_use(path):
        raise InvalidInputError(f"The folder {path} is not empty. Give a new name, or empty it first.")
    if not folder and path.stat().st_size and not overwrite:
        raise InvalidInputError(f"{path} exists. Give a new name, or replace it with --overwrite.")


def write_file(path: Path, pieces: Iterable[bytes], overwrite: bool = False) -> None:
    path = path.resolve()
    with _draft_in(path.parent) as draft:
        _write(draft / path.name, pieces)
        sync(draft / path.name)
        require_free(path, folder=False, overwrite=overwrite)  # Again, since writing may have taken long.
        path.parent.mkdir(parents=True, exist_ok=True)
        (draft / path.name).replace(path)


def write_folder(path: Path, files: Iterable[File]) -> None:
    """An empty folder is filled, not replaced: it may be a mounted volume, or the folder that a shell is in."""
    path = path.resolve()
    with _draft_in(path) as draft:
        for name, pieces in files:
            (draft / name if name.endswith("/") else (draft / name).parent).mkdir(parents=True, exist_ok=True)
            if not name.endswith("/"):
                _write(draft / name, pieces)
        if not path.exists():
            path.parent.mkdir(parents=True, exist_ok=True)
            draft.rename(path)
        elif _is_in_use(path):
            raise InvalidInputError(f"Something else wrote into {path} meanwhile, so nothing was saved there.")
        else:
            for entry in list(draft.iterdir()):
                entry.rename(path / entry.name)


def zipped(files: Iterable[File]) -> Iterator[bytes]:
    """A ZIP archive, piece by piece."""
    stream, now = _Stream(), time.localtime()[:6]
    with zipfile.ZipFile(stream, "w") as archive:
        for name, pieces in files:
            if name.endswith("/"):
                archive.mkdir(name, mode=0o755)
                continue
            entry = zipfile.ZipInfo(name, now)
            entry.compress_type, entry.external_attr = zipfile.ZIP_DEFLATED, 0o100644 << 16
            with archive.open(entry, "w") as member:
                for piece in pieces:
                    member.write(piece)
                    yield stream.take()
    yield stream.take()


def joined(pieces: Iterable[bytes]) -> Iterator[bytes]:
    """The same bytes in fewer pieces."""
    waiting = bytearray()
    for piece in pieces:
        waiting += piece
        if len(waiting) >= _PIECE_BYTES:
            yield bytes(waiting)
            waiting.clear()
    yield bytes(waiting)


class _Stream(io.RawIOBase):
    """It cannot seek, so zipfile never goes back to what has been taken."""

    def __init__(self) -> None:
        self._pieces: list[bytes] = []

    def write(self, piece: bytes) -> int:  # type: ignore[override]
        self._pieces.append(bytes(piece))
        return len(piece)

    def take(self) -> bytes:
        taken, self._pieces = b"".join(self._pieces), []
        return taken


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


def _write(path: Path, pieces: Iterable[bytes]) -> None:
    with path.open("xb") as file:
        file.writelines(pieces)
