"""When a watch tries a file again that it could not read."""

import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from indexer.sources.base import FileState
from indexer.sources.files import Skipped, Source

# A network mount may have failed only for a moment. After the last try, a file has to change to be read again.
SECONDS_BEFORE_RETRIES = (60.0, 600.0)


@dataclass(frozen=True)
class _Failure:
    state: FileState
    tries: int
    when: float

    def is_due(self) -> bool:
        waits = SECONDS_BEFORE_RETRIES[self.tries - 1 :]
        return bool(waits) and time.monotonic() - self.when >= waits[0]


class Retries:
    def __init__(self) -> None:
        self._failures: dict[str, _Failure] = {}

    def held_back(self, files: Mapping[str, FileState]) -> set[str]:
        """The files to leave alone for now. One that has changed or gone is forgotten."""
        self._failures = {file: each for file, each in self._failures.items() if files.get(file) == each.state}
        return {file for file, failure in self._failures.items() if not failure.is_due()}

    def tries(self) -> int:
        return sum(failure.tries for failure in self._failures.values())

    def note(self, tried: Sequence[Source], skipped: Sequence[Skipped], files: Mapping[str, FileState]) -> None:
        paths = {each.path for each in skipped}
        for source in tried:
            earlier = self._failures.pop(file := source.file, None)
            if source.path in paths and file in files:
                self._failures[file] = _Failure(files[file], earlier.tries + 1 if earlier else 1, time.monotonic())
