"""What a Ray actor runs, and the rows that it sends back."""

import os
import socket
from pathlib import Path
from typing import Any

import pyarrow as pa

from indexer.detectors import DetectorOptions, load_detector
from indexer.extractor import Outcome, detect_sources
from indexer.sources import Skipped, Source
from store import FeatureSpace
from store.errors import UnavailableError, WordpatchError
from store.lmdb import codec

Row = dict[str, Any]
_OUTCOME = pa.schema(
    [(name, pa.large_binary()) for name in ("record", "boxes", "features")]
    + [(name, pa.string()) for name in ("skipped", "unseen_on", "failure")]
)


def row_of(source: Source) -> Row:
    return {"root": source.root, "path": source.path, "file": os.fsencode(source.file)}


def outcome_of(source: Source, row: Row, space: FeatureSpace) -> Outcome:
    """A node that is set up wrongly stops the run, where skipping its photos would hide that."""
    if row["failure"]:
        raise UnavailableError(row["failure"])
    if row["unseen_on"] and os.access(source.file, os.R_OK):
        raise UnavailableError(
            f"The Ray node {row['unseen_on']} cannot read {source.file}. Every node needs the photos at that path."
        )
    if row["record"] is None:
        return Skipped(source.path, row["skipped"])
    photo = codec.decode_photo(codec.number_key(0), row["record"])
    return photo, codec.decode_regions(photo, row["boxes"], row["features"], space.width)


class Worker:
    """Answers each row with one row, in the same order."""

    def __init__(self, options: DetectorOptions, space: FeatureSpace, device: str, threads: int) -> None:
        import torch

        torch.set_num_threads(threads)
        self._failure = None
        try:
            self._detector = load_detector(options, device)
            space.require(self._detector.space, "Its detector", "Give every node the same weights.")
        except WordpatchError as error:
            self._failure = f"On the Ray node {socket.gethostname()}: {error}"

    def __call__(self, batch: pa.Table) -> pa.Table:
        if self._failure:
            return pa.Table.from_pylist([{"failure": self._failure}] * len(batch), _OUTCOME)
        sources = [Source(row["root"], row["path"], Path(os.fsdecode(row["file"]))) for row in batch.to_pylist()]
        detected, reasons = {}, {}
        for outcome in detect_sources(self._detector, sources):
            if isinstance(outcome, Skipped):
                reasons[outcome.path] = outcome.reason
            else:
                values = codec.encode_photo(*outcome)
                detected[outcome[0].root, outcome[0].path] = dict(zip(_OUTCOME.names[:3], values, strict=True))
        rows = [detected.get((source.root, source.path)) or _skipped(source, reasons) for source in sources]
        return pa.Table.from_pylist(rows, _OUTCOME)


def _skipped(source: Source, reasons: dict[str, str]) -> Row:
    unseen_on = None if os.access(source.file, os.R_OK) else socket.gethostname()
    return {"skipped": reasons[source.path].encode(errors="replace").decode(), "unseen_on": unseen_on}
