"""Telling a photo that was deleted from one whose drive is only away. In doubt, it is away."""

import os
import re
from dataclasses import dataclass
from functools import cache

from indexer.library.listing import is_passed_over
from indexer.pictures import SUFFIXES

EMPTY = "it is empty, as a mount point is without its drive"

# Where desktops make a folder for each drive, and delete it when the drive is ejected.
_DRIVE_FOLDER = re.compile(rf"(/Volumes|/mnt|(/run)?/media(/{re.escape(os.environ.get('USER', ''))})?)/[^/]+")
# What file managers leave in a mount point, and what administrators put there to mark it.
_LITTER = re.compile(r"thumbs\.db|desktop\.ini|icon\r|.*(not.?|un)mounted.*", re.IGNORECASE)


@dataclass(frozen=True)
class Place:
    """A folder or link whose photos cannot be seen now, and why."""

    path: str
    reason: str


class Absences:
    """Looks at each folder once, so make a new one to look again."""

    def __init__(self) -> None:
        self._folder_away = cache(self._look_at_folder)

    def away(self, file: str, root_folder: str) -> Place | None:
        """For a file that could not be opened: the place that hides it, or None if it was deleted."""
        if place := self._folder_away(os.path.dirname(file), root_folder):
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

    def _look_at_folder(self, folder: str, root_folder: str) -> Place | None:
        try:
            return Place(folder, EMPTY) if _is_empty(folder) else None
        except (FileNotFoundError, NotADirectoryError):
            if os.path.islink(folder):
                return Place(folder, f"it is a link to {os.readlink(folder)}, which is not there")
            if folder in (root_folder, os.sep) or _DRIVE_FOLDER.fullmatch(folder):
                return Place(folder, "it is not there")
            return self._folder_away(os.path.dirname(folder), root_folder)
        except OSError as error:
            above = None if folder in (root_folder, os.sep) else self._folder_away(os.path.dirname(folder), root_folder)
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
            elif not _LITTER.fullmatch(entry.name) or os.path.splitext(entry.name)[1].lower() in SUFFIXES:
                return False
    return not any(map(shows_files, subfolders))


def shows_files(folder: str) -> bool:
    try:
        return not _is_empty(folder)
    except OSError:
        return False
