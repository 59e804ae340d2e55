"""Opening LMDB's files safely, also where they cannot be written."""

import errno
import os
import struct
import subprocess
import sys
from pathlib import Path
from typing import Any

import lmdb
import lmdb.verify

from store.errors import DamagedError, UnavailableError

DATA = "data.mdb"
DAMAGE = (
    *(lmdb.InvalidError, lmdb.CorruptedError, lmdb.VersionMismatchError),
    *(lmdb.PageNotFoundError, lmdb.BadTxnError, lmdb.BadDbiError),
)
_READERS = 1024
_MOST_TABLES = 32
_OPEN = f"import lmdb, sys; records = lmdb.open(sys.argv[1], readonly=True, lock=False, max_dbs={_MOST_TABLES})"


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
    except lmdb.LockError as error:  # LMDB locks one byte of its lock file for each process id.
        raise UnavailableError(
            "A program in another container has the records open under the same process id. Give the containers "
            "one volume at /data/process-ids, as docker-compose.yml does, or one PID namespace."
        ) from error
    except lmdb.Error as error:
        raise UnavailableError(f"The records cannot be opened: {error}") from error
    try:
        environment.reader_check()  # Killed readers would keep their slots and pin old pages.
        if _ends_early(environment):
            with environment.begin():  # So that no writer reuses the pages that are read.
                if data.stat().st_size % environment.stat()["psize"] or not _can_be_copied(directory):
                    raise DamagedError(f"{data} is cut short. Restore it from a backup.")
            if writable:
                pad_to_last_page(environment)
    except BaseException:
        environment.close()
        raise
    return environment


def pad_to_last_page(environment: Any) -> None:
    """LMDB never writes pages that it frees at once, so a sound file may end early. Padded, its size shows it whole."""
    if _ends_early(environment):
        with environment.begin(write=True):  # So that no writer grows the file meanwhile.
            if _ends_early(environment):
                os.truncate(Path(environment.path(), DATA), _full_size(environment))


def _full_size(environment: Any) -> int:
    return int((environment.info()["last_pgno"] + 1) * environment.stat()["psize"])


def _ends_early(environment: Any) -> bool:
    return _full_size(environment) > Path(environment.path(), DATA).stat().st_size


def _can_be_copied(directory: Path) -> bool:
    """Reads every page in use."""
    return _exit_status(directory, "records.copyfd(1, compact=True)") == 0


def crashes_on_opening(directory: Path) -> bool:
    """Opening reads the page that names the tables, before `damaged_pages` could look at it."""
    return _exit_status(directory, "records.dbs()") < 0


def _exit_status(directory: Path, statement: str) -> int:
    """Runs it on `records` in another process, because LMDB dies of SIGBUS on a missing or garbled page."""
    command = [sys.executable, "-P", "-c", f"{_OPEN}; {statement}", str(directory)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as child:
        while child.stdout and child.stdout.read(1 << 20):  # The null device would not touch the pages it is sent.
            pass
    return child.returncode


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
