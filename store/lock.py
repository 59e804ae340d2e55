"""One writer at a time, and a name for it."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from store.errors import BusyError

LOCK_FILES = ("writer.lock", "writer.txt")


@contextmanager
def writer_lock(directory: Path, purpose: str, wait: float) -> Iterator[None]:
    """The system drops the lock when its process dies, so a kill leaves nothing to clean up."""
    lock, holder = FileLock(directory / LOCK_FILES[0]), directory / LOCK_FILES[1]
    try:
        lock.acquire(timeout=wait)
    except Timeout:
        name = holder.read_text() if holder.exists() else ""
        raise BusyError(
            f"The collection is being written by {name or 'another process'}. Try again when that has finished."
        ) from None
    try:
        with suppress(OSError):  # A full disk must not stop `remove`.
            holder.write_text(f"'{purpose}' (process {os.getpid()})")
        yield
    finally:
        lock.release()


def commit_lock(records: Path) -> FileLock:
    """Held for one transaction."""
    return FileLock(records / "commit.lock", poll_interval=0.005)
