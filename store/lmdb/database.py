"""One LMDB environment per process, whose map grows by itself."""

import os
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, nullcontext
from pathlib import Path
from typing import Any, ClassVar, TypeVar

import lmdb

from store.errors import BusyError, DamagedError, UnavailableError
from store.lmdb.environment import DAMAGE, DATA, damaged_pages, open_environment, pad_to_last_page, unreadable
from store.lmdb.gate import Gate

INITIAL_MAP_BYTES = 1 << 30
CHANGE_LOG = "removals"  # The stored name of its table and of its counter. It holds changes of every kind.
_FIRST_TABLES = ("counters", "names", "photos", "boxes", "features", "captions", CHANGE_LOG)
# Made at the first write, so that reading leaves an older collection as it is.
_LATER_TABLES = ("dates", "lineage", "embeddings", "excluded", "concepts", "judged")
_UNLOCKED_ATTEMPTS = 10
_SECONDS_BETWEEN_WATCHES = 0.01  # Looking at the file costs more than a small read.

Result = TypeVar("Result")
Transaction = Any


class Database:
    """Transactions are passed as functions, so that they can be redone after the map has grown."""

    _opened: ClassVar[dict[Path, "Database"]] = {}
    _opening: ClassVar[threading.Lock] = threading.Lock()
    _held_for_fork: ClassVar[ExitStack] = ExitStack()

    @classmethod
    def acquire(cls, directory: Path) -> "Database":
        """LMDB refuses a second open in one process, so everyone shares the first."""
        directory = directory.resolve()
        with cls._opening:
            if directory in cls._opened:
                cls._opened[directory].watch_file()
            else:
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

    @classmethod
    def _before_fork(cls) -> None:
        """Wait for open transactions: the child would end them for its parent too."""
        cls._held_for_fork.enter_context(cls._opening)
        for database in cls._opened.values():
            cls._held_for_fork.enter_context(database._gate.exclusive())

    @classmethod
    def _in_forked_child(cls) -> None:
        """A child that used its parent's environment would pose as the parent in LMDB's table of readers."""
        cls._held_for_fork.close()
        for database in cls._opened.values():
            database._gate, database._stale = Gate(), True

    def __init__(self, directory: Path) -> None:
        self._directory, self._path = directory, directory / DATA
        self._users = self._scans = 0
        self._next_watch = 0.0
        self._gate = Gate()
        self.tables: dict[str, Any] = {}
        directory.mkdir(exist_ok=True)
        self._open()

    def _open(self) -> None:
        self._environment = open_environment(self._directory, INITIAL_MAP_BYTES, readahead=self._scans > 0)
        try:
            self.tables.clear()
            self._open_tables(_FIRST_TABLES)
        except lmdb.Error as error:
            self._environment.close()
            raise unreadable(error) from error
        flags = self._environment.flags()
        self.read_only: bool = flags["readonly"]
        self._locked: bool = flags["lock"]
        self._file = self._path.stat()
        self._stale = False

    def _open_tables(self, names: Sequence[str]) -> None:
        """In one transaction where they may have to be made, since each commit waits for the disk."""
        may_make = names and not self._environment.flags()["readonly"]
        with self._environment.begin(write=True) if may_make else nullcontext() as transaction:
            opened = {name: self._environment.open_db(name.encode(), transaction) for name in names}
        self.tables.update(opened)

    def watch_file(self) -> None:
        """Open the file afresh if it has been replaced or has shrunk, as by a restore under a running server."""
        before = self._file
        try:
            now = self._path.stat()
        except FileNotFoundError:
            now = None
        if now is None or not now.st_size:
            raise DamagedError(f"{self._directory} has lost its records. Restore them from a backup.")
        if now.st_ino != before.st_ino or now.st_size < before.st_size:
            self._stale = True
        self._file, self._next_watch = now, time.monotonic() + _SECONDS_BETWEEN_WATCHES

    @contextmanager
    def reading_ahead(self) -> Iterator[None]:
        """For passes over all the records.

        Searches read here and there, so read-ahead is otherwise off. A pass would then fetch whatever is not
        in the file cache from the disk one page at a time.
        """
        self._count_scans(1)
        try:
            yield
        finally:
            self._count_scans(-1)

    def _count_scans(self, step: int) -> None:
        with self._gate.exclusive():
            self._scans += step
            self._stale = True

    def read(self, work: Callable[[Transaction], Result]) -> Result:
        if time.monotonic() >= self._next_watch:
            self.watch_file()
        try:
            return self._run(work, write=False) if self._locked else self._read_unlocked(work)
        except DAMAGE as error:
            raise unreadable(error) from error

    def _read_unlocked(self, work: Callable[[Transaction], Result]) -> Result:
        """A writer cannot see a reader that has no lock file, and may reuse its pages after one more commit."""

        def attempt(transaction: Transaction) -> list[Result]:
            def undisturbed() -> bool:
                return bool(self._environment.info()["last_txnid"] == transaction.id())

            try:
                result = work(transaction)
            except Exception:
                if undisturbed():
                    raise
                return []
            return [result] if undisturbed() else []

        for _ in range(_UNLOCKED_ATTEMPTS):
            if results := self._run(attempt, write=False):
                return results[0]
        raise BusyError("The collection is read-only here, and another program keeps writing to it. Try again later.")

    def write(self, work: Callable[[Transaction], Result]) -> Result:
        self.watch_file()
        try:
            result = self._run(work, write=True)
            with self._gate.exclusive():
                self._environment.set_mapsize(0)  # Mapping afresh keeps a long import's resident memory flat.
                pad_to_last_page(self._environment)
            return result
        except DAMAGE as error:
            raise unreadable(error) from error
        except lmdb.Error as error:
            raise UnavailableError(
                f"Could not write to {self._directory} ({error}). If the disk is full, free some space "
                "and run the command again: what was already stored is kept."
            ) from error

    def require_sound_pages(self) -> None:
        self.watch_file()
        # A walk that starts in the instant of a commit can take the new pages for ones past the end. So look twice.
        if faults := self.read(lambda _: damaged_pages(self._directory) and damaged_pages(self._directory)):
            raise unreadable(faults[0])

    def copy(self, destination: Path) -> None:
        """Write one snapshot, without its free pages, into an empty folder."""

        def work(transaction: Transaction) -> None:
            (destination / DATA).unlink(missing_ok=True)  # From an attempt that a writer disturbed.
            self._environment.copy(str(destination), compact=True)

        self.require_sound_pages()
        try:
            with self.reading_ahead():
                self.read(work)
        except lmdb.Error as error:
            raise UnavailableError(f"The records could not be copied ({error}).") from error

    def _run(self, work: Callable[[Transaction], Result], write: bool) -> Result:
        while True:
            try:
                with self._gate.shared():
                    if results := self._attempt(work, write):
                        return results[0]
                with self._gate.exclusive():
                    self._catch_up(write)
            except lmdb.MapFullError:
                with self._gate.exclusive():
                    self._environment.set_mapsize(2 * self._environment.info()["map_size"])
            except lmdb.MapResizedError:
                with self._gate.exclusive():
                    self._environment.set_mapsize(0)  # Adopts the size that another process chose.

    def _attempt(self, work: Callable[[Transaction], Result], write: bool) -> list[Result]:
        """The one result, or none if the environment or a table must be opened first."""
        if self._stale and self._users:
            return []
        with self._environment.begin(write=write) as transaction:
            return [] if self._unopened_tables(transaction, write) else [work(transaction)]

    def _catch_up(self, write: bool) -> None:
        if self._stale and self._users:
            self.watch_file()  # Opening would make empty records in place of lost ones.
            self._environment.close()
            self._open()
        with self._environment.begin() as transaction:
            unopened = self._unopened_tables(transaction, write)
        self._open_tables(unopened)

    def _unopened_tables(self, transaction: Transaction, write: bool) -> list[str]:
        """LMDB lists its tables as keys of the main one, so a reader sees those that a writer has made."""
        return [name for name in _LATER_TABLES if name not in self.tables and (write or transaction.get(name.encode()))]


os.register_at_fork(
    before=Database._before_fork,
    after_in_parent=Database._held_for_fork.close,
    after_in_child=Database._in_forked_child,
)
