"""What a Ray actor runs."""

import socket

import pyarrow as pa

from indexer.detectors import DetectorOptions
from indexer.extractor import Outcome, detect_sources, load_extractor
from indexer.ray.rows import OUTCOMES, Row, detected_row, is_readable, source_of
from indexer.sources.files import Skipped, Source
from store.errors import SpaceMismatchError, WordpatchError


class Worker:
    """Answers each row with one row, in the same order. `spaces` are those of the writer's own extractor."""

    def __init__(self, options: DetectorOptions, spaces: list[object], device: str, threads: int) -> None:
        import torch

        torch.set_num_threads(threads)
        self._failure: str | None = None
        try:
            self._extractor = load_extractor(options, device)
            for own, expected in zip(self._extractor.spaces, spaces, strict=False):
                if own != expected:
                    raise SpaceMismatchError(f"{own} is not the writer's {expected}. Give every node the same weights.")
        except WordpatchError as error:
            self._fail(error)

    def __call__(self, batch: pa.Table) -> pa.Table:
        sources, rows = [source_of(row) for row in batch.to_pylist()], []
        try:
            for row in () if self._failure else map(_answer, sources, detect_sources(self._extractor, sources)):
                rows.append(row)
        except WordpatchError as error:  # The bucket is out of this node's reach.
            self._fail(error)
        return pa.Table.from_pylist(rows + [{"failure": self._failure}] * (len(sources) - len(rows)), OUTCOMES)

    def _fail(self, error: WordpatchError) -> None:
        self._failure = f"On the Ray node {socket.gethostname()}: {error}"


def _answer(source: Source, outcome: Outcome) -> Row:
    if not isinstance(outcome, Skipped):
        return detected_row(*outcome)
    unseen_on = None if is_readable(source) else socket.gethostname()
    return {"skipped": outcome.reason.encode(errors="replace").decode(), "unseen_on": unseen_on}
