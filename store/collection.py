"""Opening and making a collection."""

import secrets
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Self, TypeVar

from store.errors import DamagedError, InvalidInputError, NotReadyError, UnavailableError
from store.lmdb.concepts import ConceptEditor
from store.lmdb.database import Database
from store.lock import LOCK_FILES, writer_lock
from store.manifest import FORMAT, MANIFEST, Manifest
from store.mirror.state import is_mirror
from store.reader import RECORDS, Reader
from store.records import FeatureSpace
from store.writer import Writer, commit

Result = TypeVar("Result")


class Collection(Reader):
    def __init__(self, directory: str | Path) -> None:
        if not self.exists(directory):
            raise NotReadyError(f"There is no collection at {directory}. Make one with: wordpatch index PHOTOS")
        super().__init__(Path(directory))
        data = self.directory / RECORDS / "data.mdb"
        if not data.is_file() or not data.stat().st_size:
            raise DamagedError(f"{self.directory / RECORDS} has lost its records. Restore them from a backup.")
        self.database = Database.acquire(self.directory / RECORDS)
        self._closed = False

    @staticmethod
    def exists(directory: str | Path) -> bool:
        return (Path(directory) / MANIFEST).is_file()

    @classmethod
    def create(cls, directory: str | Path, space: FeatureSpace, options: dict[str, Any] | None = None) -> Self:
        """Make a collection, or open the one that is there if it has the same feature space."""
        directory = Path(directory)
        if not cls.exists(directory):
            _make(directory, Manifest(secrets.token_hex(8), space, options or {}))
        collection = cls(directory)
        if collection.space != space:
            collection.close()
            collection.space.require(space, "What you are adding", "Use another collection for it (-c DIR).")
        return collection

    def close(self) -> None:
        if not self._closed:
            self._closed = True
            self.database.release()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @contextmanager
    def writer(self, purpose: str, wait: float = 10.0) -> Iterator[Writer]:
        """Become the one writer. `purpose` is what a refused second writer is told."""
        self._require_writable()
        with writer_lock(self.directory, purpose, wait):
            _ = self.manifest  # Refuses a format that a later release has moved to while we waited.
            yield Writer(self)

    def edit_concepts(self, work: Callable[[ConceptEditor], Result], wait: float = 10.0) -> Result:
        """One transaction, which does not wait for the writer: a review goes on while photos are indexed."""
        self._require_writable()
        if is_mirror(self.directory):
            raise UnavailableError("This collection is a mirror. Teach the primary, and the mirror will follow.")
        if self.manifest.format < FORMAT:
            with self.writer("teach", wait) as writer:
                writer.update_manifest()
        return commit(self, lambda editor: work(ConceptEditor(editor)))

    def _require_writable(self) -> None:
        if self.database.read_only:
            raise UnavailableError(
                f"{self.directory} is read-only, so it cannot be changed. `wordpatch backup DIR` makes a copy that can."
            )


def _make(directory: Path, manifest: Manifest) -> None:
    if directory.exists() and not directory.is_dir():
        raise InvalidInputError(f"{directory} is a file. Name a folder for the collection with -c DIR.")
    directory.mkdir(parents=True, exist_ok=True)
    ours = {MANIFEST, RECORDS, "lost+found", *LOCK_FILES}
    if any(entry.name not in ours and not entry.name.startswith(".") for entry in directory.iterdir()):
        raise InvalidInputError(f"{directory} holds other files and no collection. Name a new folder with -c DIR.")
    with writer_lock(directory, "create", wait=10.0):
        if Collection.exists(directory):
            return
        data = directory / RECORDS / "data.mdb"
        if data.exists() and data.stat().st_size <= 8192:  # Only a header, perhaps cut short by a full disk.
            data.unlink()
        database = Database.acquire(directory / RECORDS)
        try:
            if database.read(lambda txn: txn.stat(database.tables["photos"])["entries"]):
                raise DamagedError(f"{directory} has records but no {MANIFEST}. Restore it from a backup.")
        finally:
            database.release()
        manifest.save(directory)
