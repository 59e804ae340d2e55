"""The `Storage` of this machine's folders."""

import os
import re
import stat
from collections import deque
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import BinaryIO

from indexer.pictures.formats import INDEXED_SUFFIXES
from indexer.sources.base import EMPTY, SIDECAR_SUFFIXES, FileState, Listing, Place, is_passed_over
from store.files import find_file

# Where desktops make a folder for each drive, and delete it when the drive is ejected.
_DRIVE_FOLDER = re.compile(rf"(/Volumes|/mnt|(/run)?/media(/{re.escape(os.environ.get('USER', ''))})?)/[^/]+")
# What file managers leave in a mount point, and what administrators put there to mark it.
_LITTER = re.compile(r"thumbs\.db|desktop\.ini|icon\r|.*(not.?|un)mounted.*", re.IGNORECASE)


def state(file: str) -> FileState:
    status = os.stat(file)
    if not stat.S_ISREG(status.st_mode):  # Reading a pipe or a device might never end.
        raise OSError(0, "it is no ordinary file")
    return FileState(status.st_size, status.st_mtime_ns, status.st_dev, status.st_ino, status.st_ctime_ns)


def open(file: str) -> BinaryIO:
    return Path(file).open("rb")


def find(folder: str, path: str) -> str | None:
    file = find_file(Path(folder), path)
    return str(file) if file else None


def files_in(folder: str) -> dict[str, FileState]:
    files = {}
    with suppress(OSError), os.scandir(folder) as entries:
        for entry in entries:
            with suppress(OSError):
                files[entry.path] = state(entry.path)
    return files


def list_files(target: str, leave_out: Path) -> Listing:
    """In a stable order. What links lead to comes last, so that a file is listed first under its own name."""
    listing = Listing(os.path.exists(target))
    visited = {os.path.realpath(leave_out)}
    links: deque[str] = deque()
    if os.path.isdir(target):
        _add_tree(listing, target, visited, links)
    else:
        _add_picture(listing, target)
        beside = files_in(os.path.dirname(target))
        listing.sidecars = {file: each for file, each in beside.items() if file.lower().endswith(SIDECAR_SUFFIXES)}
    while links:
        if os.path.isdir(link := links.popleft()):
            _add_tree(listing, link, visited, links)
        else:
            _add_file(listing, link)
    return listing


def _add_tree(listing: Listing, top: str, visited: set[str], links: deque[str]) -> None:
    waiting = [top]
    while waiting:
        folder = waiting.pop()
        if (real := os.path.realpath(folder)) in visited:
            continue
        visited.add(real)
        subfolders = []
        try:
            for entry in sorted(os.scandir(folder), key=lambda entry: entry.name):
                if is_passed_over(entry.name):
                    continue
                if entry.is_symlink():
                    links.append(entry.path)
                elif entry.is_dir():
                    subfolders.append(entry.path)
                else:
                    _add_file(listing, entry.path)
        except OSError as error:
            listing.faults[folder] = f"the folder cannot be read: {error.strerror}"
        waiting += reversed(subfolders)


def _add_file(listing: Listing, file: str) -> None:
    suffix = os.path.splitext(file)[1].lower()
    if suffix in INDEXED_SUFFIXES:
        _add_picture(listing, file)
    elif os.path.exists(file):
        listing.other_files[suffix] += 1
        if suffix in SIDECAR_SUFFIXES:
            with suppress(OSError):
                listing.sidecars[file] = state(file)


def _add_picture(listing: Listing, file: str) -> None:
    try:
        listing.files[file] = state(file)
    except FileNotFoundError:
        if os.path.islink(file):
            listing.faults[file] = "it is a broken link"
    except OSError as error:
        listing.faults[file] = error.strerror or str(error)


class Absences:
    """Tells a deleted photo from one whose drive is only away. In doubt, it is away. Looks at each folder once."""

    def __init__(self, root_folder: str) -> None:
        self._tops = root_folder, os.sep
        self._folder_away = cache(self._look_at_folder)

    def __call__(self, file: str) -> Place | None:
        if place := self._folder_away(os.path.dirname(file)):
            return place
        try:
            os.stat(file)
        except (FileNotFoundError, NotADirectoryError):
            if os.path.islink(file) and not shows_files(os.path.dirname(os.path.realpath(file))):
                return Place(os.path.dirname(file), "its links lead to a folder that is not there")
            if os.path.exists(os.path.join(os.path.dirname(file), f".{os.path.basename(file)}.icloud")):
                return Place(os.path.dirname(file), "iCloud has taken its files off this disk")
        except OSError as error:
            return Place(os.path.dirname(file), f"it cannot be read: {error.strerror}")
        return None

    def _look_at_folder(self, folder: str) -> Place | None:
        try:
            return Place(folder, EMPTY) if _is_empty(folder) else None
        except (FileNotFoundError, NotADirectoryError):
            if os.path.islink(folder):
                return Place(folder, f"it is a link to {os.readlink(folder)}, which is not there")
            if folder in self._tops or _DRIVE_FOLDER.fullmatch(folder):
                return Place(folder, "it is not there")
            return self._folder_away(os.path.dirname(folder))
        except OSError as error:
            above = None if folder in self._tops else self._folder_away(os.path.dirname(folder))
            return above or Place(folder, f"it cannot be read: {error.strerror}")


def _is_empty(folder: str) -> bool:
    """Hidden files, litter and empty subfolders do not count, since mount points collect those too."""
    subfolders = []
    with os.scandir(folder) as entries:
        for entry in entries:
            if is_passed_over(entry.name):
                continue
            if entry.is_dir(follow_symlinks=False):
                subfolders.append(entry.path)
            elif not _LITTER.fullmatch(entry.name) or os.path.splitext(entry.name)[1].lower() in INDEXED_SUFFIXES:
                return False
    return not any(map(shows_files, subfolders))


def shows_files(folder: str) -> bool:
    try:
        return not _is_empty(folder)
    except OSError:
        return False


absences = Absences
