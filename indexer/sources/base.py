"""The interface to a place that holds photos.

Files and folders are named by absolute paths or URLs in plain strings, which are several times quicker than `Path`.
"""

import re
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import BinaryIO, NamedTuple, Protocol

EMPTY = "it is empty, as a mount point is without its drive"
SIDECAR_SUFFIXES = (".xmp", ".json")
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
    """`version` changes when the file is written. On a disk, it is the date of change in nanoseconds."""

    size: int
    version: int
    device: int = 0
    inode: int = 0
    changed: int = 0

    @property
    def stamp(self) -> str:
        """The start of a fingerprint, which costs no reading."""
        return f"{self.size}:{self.version}:"

    @property
    def identity(self) -> "FileState | None":
        """Equal for two paths to one file. None where there are no inode numbers."""
        return self if self.inode else None


@dataclass
class Listing:
    """`faults` says why a file or folder cannot be read. `other_files` counts what is no picture or video, by suffix.

    `sidecars` are those of the other files that may say when a photo was taken.
    """

    exists: bool
    files: dict[str, FileState] = field(default_factory=dict)
    faults: dict[str, str] = field(default_factory=dict)
    other_files: Counter[str] = field(default_factory=Counter)
    sidecars: dict[str, FileState] = field(default_factory=dict)


class Place(NamedTuple):
    """A folder or link whose photos cannot be seen now, and why."""

    path: str
    reason: str


class Storage(Protocol):
    """`state` and `open` raise OSError, and the stream can seek. A listing that fails says so in its `faults`.

    A store that fails as a whole raises UnavailableError.
    """

    def list_files(self, target: str, leave_out: Path) -> Listing: ...

    def files_in(self, folder: str) -> dict[str, FileState]:
        """Its own files of every kind, hidden ones too. Empty if it cannot be read."""

    def state(self, file: str) -> FileState: ...

    def open(self, file: str) -> BinaryIO: ...

    def find(self, folder: str, path: str) -> str | None:
        """The file at that path under the folder, in whichever Unicode form it has there."""

    def shows_files(self, folder: str) -> bool:
        """False for a folder that is missing, empty or unreadable."""

    def absences(self, root_folder: str) -> Callable[[str], Place | None]:
        """Gives the place that hides a file which was not listed, or None if it is surely deleted and may be pruned."""


def is_passed_over(name: str) -> bool:
    return name.startswith(".") or _SYSTEM_FOLDERS.fullmatch(name) is not None
