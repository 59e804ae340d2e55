"""Listing the picture files under a folder."""

import os
import re
import stat
from collections import Counter, deque
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple, Self

from indexer.pictures import SUFFIXES
from indexer.sources import stamp

# Recycle bins, snapshots and thumbnails. Those whose names begin with a dot are passed over as hidden.
_SYSTEM_FOLDERS = re.compile(
    r"""
      \$recycle\.bin | (?-i:RECYCLE[RD]) | system\ volume\ information | found\.\d{3}   # Windows
    | backups\.backupdb | network\ trash\ folder | temporary\ items | __macosx          # macOS
    | lost\+found                                                                       # Linux
    | [\#@~](recycle|snapshots?) | recycle\ bin | trashbox | @gmt-[\d.-]+               # Many NAS systems
    | @eadir | @sharesnap | @tmp                                                        # Synology
    | @recently-snapshot | @__thumb | @transcode                                        # QNAP
    """,
    re.IGNORECASE | re.VERBOSE,
)


class FileState(NamedTuple):
    """What `stat` says of a file. Times are in nanoseconds."""

    device: int
    inode: int
    size: int
    modified: int
    changed: int

    @classmethod
    def of(cls, file: str) -> Self:
        status = os.stat(file)
        if not stat.S_ISREG(status.st_mode):  # Reading a pipe or a device might never end.
            raise OSError(0, "it is no ordinary file")
        return cls(status.st_dev, status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns)

    @property
    def stamp(self) -> str:
        return stamp(self.size, self.modified)

    @property
    def identity(self) -> "FileState | None":
        """Equal for two paths to one file. None on a file system that gives no inode numbers."""
        return self if self.inode else None


@dataclass
class Listing:
    """`faults` says why a file or folder cannot be read. `other_files` counts what is no picture, by suffix."""

    files: dict[str, FileState] = field(default_factory=dict)
    faults: dict[str, str] = field(default_factory=dict)
    other_files: Counter[str] = field(default_factory=Counter)

    def add(self, file: str) -> None:
        try:
            self.files[file] = FileState.of(file)
        except FileNotFoundError:
            if os.path.islink(file):
                self.faults[file] = "it is a broken link"
        except OSError as error:
            self.faults[file] = error.strerror or str(error)


def is_passed_over(name: str) -> bool:
    return name.startswith(".") or _SYSTEM_FOLDERS.fullmatch(name) is not None


def list_files(target: Path, leave_out: Path) -> Listing:
    """In a stable order. What links lead to comes last, so that a file is listed first under its own name."""
    listing = Listing()
    visited = {os.path.realpath(leave_out)}
    links: deque[str] = deque()
    if os.path.isdir(target):
        _add_tree(listing, os.path.abspath(target), visited, links)
    else:
        listing.add(os.path.abspath(target))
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
    if suffix in SUFFIXES:
        listing.add(file)
    elif os.path.exists(file):
        listing.other_files[suffix] += 1
