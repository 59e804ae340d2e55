"""Writing one batch of photos while the next is being read."""

from concurrent.futures import Future, ThreadPoolExecutor
from typing import Self

from store import Photo, Regions, StoredPhoto, Writer


class BatchWriter:
    """Whatever was handed over is stored on leaving, even after an interruption."""

    def __init__(self, writer: Writer) -> None:
        self.writer = writer
        self._returning = {each.name: each for each in writer.collection.excluded(readmitted=True) if each.readmitted}
        self._thread = ThreadPoolExecutor(1, thread_name_prefix="import")
        self._writing: Future[None] | None = None
        self._new: list[tuple[Photo, Regions]] = []
        self._amended: list[StoredPhoto] = []
        self._waiting_paths: set[str] = set()
        self._writing_paths: set[str] = set()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        with self._thread:
            self.commit()
            self.wait()

    def put(self, photo: Photo, regions: Regions) -> None:
        self._new.append((photo, regions))
        self._waiting_paths.add(photo.path)

    def amend(self, photo: StoredPhoto) -> None:
        self._amended.append(photo)
        self._waiting_paths.add(photo.path)

    def flush_for(self, path: str) -> None:
        """Store what is pending for that path, so that a look-up in the collection finds it."""
        if path in self._waiting_paths:
            self.commit()
        if path in self._writing_paths:
            self.wait()

    def commit(self) -> None:
        self.wait()
        batch = (self._new, self._amended)
        self._new, self._amended, self._waiting_paths, self._writing_paths = [], [], set(), self._waiting_paths
        self._writing = self._thread.submit(self._write, *batch)

    def wait(self) -> None:
        """Raises what the write raised, such as a full disk."""
        writing, self._writing, self._writing_paths = self._writing, None, set()
        if writing:
            writing.result()

    def _write(self, new: list[tuple[Photo, Regions]], amended: list[StoredPhoto]) -> None:
        if amended:
            self.writer.amend(amended)
        if new:
            returning = [self._returning.pop((photo.root, photo.path), None) for photo, _ in new]
            self.writer.put(new, [each.captions if each else None for each in returning])
            self.writer.update_exclusions(returned=list(filter(None, returning)))
