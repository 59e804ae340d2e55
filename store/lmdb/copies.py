"""Keeping a restored or copied collection from giving out ids that the original gave to other photos.

A copy cannot know how far the original went on, so it skips ahead by a random step before its first new photo.
"""

import secrets
from contextlib import suppress
from pathlib import Path

from store.lmdb.editing import Editor
from store.lmdb.environment import DATA
from store.lmdb.tables import Tables

_LAST_WRITE = "last-write"
_COPIED = "copied"
_SKIPPED = b"skipped from "
_LEAST_SKIP, _MOST_SKIP = 10**8, 10**10  # Over a million photos' patches, and few enough digits to type.
_ROUND = 10**6


def is_copy(records: Path) -> bool:
    """No tool that copies a file can keep its inode and its ctime. A false alarm, as after a kill, only skips ids."""
    with suppress(OSError):
        return (records / _LAST_WRITE).read_bytes() != _state(records)
    return True


def note_write(records: Path) -> None:
    with suppress(OSError):
        (records / _LAST_WRITE).write_bytes(_state(records))


def mark_as_copy(editor: Editor) -> None:
    if editor.counter("next_id"):
        editor.put("counters", _COPIED.encode(), b"1")


def skip_ids_if_copy(editor: Editor) -> None:
    if editor.delete("counters", _COPIED.encode()):
        step = _LEAST_SKIP + secrets.randbelow(_MOST_SKIP - _LEAST_SKIP)
        start = editor.count("next_id", step - (editor.counter("next_id") + step) % _ROUND)
        editor.put("counters", _SKIPPED + b"%d" % start, b"%d" % editor.counter("next_id"))


def was_skipped(tables: Tables, patch_id: int) -> bool:
    skips = tables.rows_under("counters", _SKIPPED)
    return any(int(key.removeprefix(_SKIPPED)) <= patch_id < int(stop) for key, stop in skips)


def _state(records: Path) -> bytes:
    status = (records / DATA).stat()
    return b"%d %d" % (status.st_ino, status.st_ctime_ns)
