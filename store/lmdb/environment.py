"""Opening LMDB's files safely, also where they cannot be written."""

import errno
import os
import struct
import sys
from pathlib import Path
from typing import Any

import lmdb
import lmdb.verify

from store.errors import DamagedError, UnavailableError
from store.lmdb.pages import is_cut_short, lists_its_tables

DATA = "data.mdb"
DAMAGE = (
    *(lmdb.InvalidError, lmdb.CorruptedError, lmdb.VersionMismatchError),
    *(lmdb.PageNotFoundError, lmdb.BadTxnError, lmdb.BadDbiError),
)
_READERS = 1024
_MOST_TABLES = 16


def open_environment(directory: Path, map_bytes: int, readahead: bool) -> Any:
    data = directory / DATA
    can_lock = _allocate_lock_file(directory)
    writable = can_lock and (os.access(data, os.W_OK) or not data.exists())
    try:
        environment = lmdb.open(
            str(directory),
            map_size=map_bytes,
            max_dbs=_MOST_TABLES,
            max_readers=_READERS,
            readahead=readahead,
            readonly=not writable,
            lock=can_lock,
        )
    except DAMAGE as error:
        raise unreadable(error) from error
    except lmdb.Error as error:
        raise UnavailableError(f"The records cannot be opened: {error}") from error
    try:
        environment.reader_check()  # Killed readers would keep their slots and pin old pages.
        with environment.begin():
            page_size = environment.stat()["psize"]
            if is_cut_short(data, page_size):
                raise DamagedError(f"{data} is cut short. Restore it from a backup.")
            if not lists_its_tables(data, page_size):
                raise unreadable("the list of tables is damaged")
    except BaseException:
        environment.close()
        raise
    return environment


def damaged_pages(directory: Path) -> list[str]:
    """Walk the file's pages without LMDB, which may crash on a damaged one. Hold a read transaction meanwhile."""
    try:
        return list(lmdb.verify.verify(str(directory)))
    except (lmdb.verify.VerifyError, struct.error, IndexError) as error:
        return [str(error)]


def unreadable(error: object) -> DamagedError:
    return DamagedError(f"The records cannot be read ({error}). Restore them from a backup.")


def _allocate_lock_file(directory: Path) -> bool:
    """False if it cannot be written.

    LMDB maps a sparse one, so on a full disk a new reader's slot would kill the process with SIGBUS.
    """
    try:
        # Not for appending: where the file system cannot allocate, glibc writes zeros, and refuses such a file.
        descriptor = os.open(directory / "lock.mdb", os.O_RDWR | os.O_CREAT, 0o666)
    except OSError as error:
        if error.errno in (errno.EROFS, errno.EACCES, errno.EPERM):
            return False
        raise
    try:
        if sys.platform == "linux":
            os.posix_fallocate(descriptor, 0, 64 * (_READERS + 64))
    except OSError as error:
        if error.errno not in (errno.EOPNOTSUPP, errno.EINVAL):  # Other C libraries have no such fallback.
            raise
    finally:
        os.close(descriptor)
    return True
