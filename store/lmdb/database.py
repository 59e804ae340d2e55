"""One LMDB environment per process, whose map grows by itself."""

import os
import sys
import threading
from collections.abc import Callable
from pathlib import Path
from typing import Any, ClassVar, TypeVar

import lmdb

from store.errors import DamagedError, UnavailableError
from store.lmdb.gate import Gate

INITIAL_MAP_BYTES = 1 << 30
_READERS = 1024
_FIRST_TABLES = ("counters", "names", "photos", "boxes", "features", "captions", "removals")
# Made at the first write, so that reading leaves an older collection as it is.
_LATER_TABLES = ("dates", "lineage", "embeddings", "excluded")

Result = TypeVar("Result")
Transaction = Any


class Database:
    """Transactions are passed as functions, so that they can be redone after the map has grown."""

    _opened: ClassVar[dict[Path, "Database"]] = {}
    _opening: ClassVar[threading.Lock] = threading.Lock()

    @classmethod
    def acquire(cls, directory: Path) -> "Database":
        """LMDB refuses a second open in one process, so everyone shares the first."""
        directory = directory.resolve()
        with cls._opening:
            if directory not in cls._opened:
                cls._opened[directory] = cls(directory)
            database = cls._opened[directory]
            database._users += 1
            return database

    def release(self) -> None:
        with self._opening:
            self._users -= 1
            if not self._users:
                del self._opened[self._directory]
                with self._gate.exclusive():
                    self._environment.close()

    def __init__(self, directory: Path) -> None:
        self._directory = directory
        self._users = 0
        self._gate = Gate()
        _allocate_lock_file(directory)
        try:
            self._environment = lmdb.open(
                str(directory), map_size=INITIAL_MAP_BYTES, max_dbs=16, max_readers=_READERS, readahead=False
            )
            self._refuse_truncated_file()
            self._environment.reader_check()  # Killed readers would keep their slots and pin old pages.
            self.tables = {name: self._environment.open_db(name.encode()) for name in _FIRST_TABLES}
        except (lmdb.InvalidError, lmdb.CorruptedError, lmdb.VersionMismatchError) as error:
            raise DamagedError(f"The records cannot be read ({error}). Restore them from a backup.") from error
        except lmdb.Error as error:
            raise UnavailableError(f"The records cannot be opened: {error}") from error

    def _refuse_truncated_file(self) -> None:
        """Touching a mapped page past the end of the file would kill the process."""
        expected = (self._environment.info()["last_pgno"] + 1) * self._environment.stat()["psize"]
        data = self._directory / "data.mdb"
        if data.stat().st_size < expected * 0.99 - (1 << 16):  # Freed pages at the end are never written.
            self._environment.close()
            raise DamagedError(f"{data} is cut short. Restore it from a backup.")

    def read(self, work: Callable[[Transaction], Result]) -> Result:
        return self._run(work, write=False)

    def write(self, work: Callable[[Transaction], Result]) -> Result:
        try:
            result = self._run(work, write=True)
            with self._gate.exclusive():
                self._environment.set_mapsize(0)  # Mapping afresh keeps a long import's resident memory flat.
            return result
        except lmdb.Error as error:
            raise UnavailableError(
                f"Could not write to {self._directory} ({error}). If the disk is full, free some space "
                "and run the command again: what was already stored is kept."
            ) from error

    def copy(self, destination: Path) -> None:
        with self._gate.shared():
            self._environment.copy(str(destination), compact=True)

    def _run(self, work: Callable[[Transaction], Result], write: bool) -> Result:
        while True:
            try:
                with self._gate.shared(), self._environment.begin(write=write) as transaction:
                    unopened = [name for name in _LATER_TABLES if name not in self.tables]
                    unopened = [name for name in unopened if write or transaction.get(name.encode())]
                    if not unopened:
                        return work(transaction)
                with self._gate.exclusive():
                    self.tables.update({name: self._environment.open_db(name.encode()) for name in unopened})
            except lmdb.MapFullError:
                with self._gate.exclusive():
                    self._environment.set_mapsize(2 * self._environment.info()["map_size"])
            except lmdb.MapResizedError:
                with self._gate.exclusive():
                    self._environment.set_mapsize(0)  # Adopts the size that another process chose.


def _allocate_lock_file(directory: Path) -> None:
    """LMDB maps a sparse one, so on a full disk a new reader's slot would kill the process with SIGBUS."""
    directory.mkdir(exist_ok=True)
    if sys.platform == "linux":
        with (directory / "lock.mdb").open("ab") as file:
            os.posix_fallocate(file.fileno(), 0, 64 * (_READERS + 64))
