"""A shard: the index of one range of patch ids, as a folder that never changes."""

import json
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from pathlib import Path

import faiss
import numpy as np

from store.collection import Collection
from store.errors import DamagedError
from store.files import parse_versioned
from store.index.base import Projection
from store.index.faiss.candidates import Candidates
from store.index.faiss.rows import Rows, RowsBuilder
from store.index.faiss.segment import LocalSegment
from store.index.faiss.tuning import build_index
from store.index.faiss.vectors import VectorFile
from store.manifest import Part
from store.parts import REPAIR, new_folder, seal, verified_folder
from store.records import Regions, StoredPhoto

FORMAT = 1
MAX_ROWS = 1 << 20  # Bounds the memory that a build needs, whatever the collection's size.


@dataclass(frozen=True)
class ShardInfo:
    """The shard holds `rows` patches with ids below `stop`. `recall` is at 10, on the probe's sample queries."""

    rows: int
    stop: int
    width: int
    probes: int
    recall: float
    lists: int = 0


def write_shard(
    collection: Collection, projection: Projection, photos: Iterator[tuple[StoredPhoto, Regions]], device: str
) -> tuple[Part, ShardInfo] | None:
    """Take photos until the shard is full. None if they have no regions at all."""
    folder, builder = new_folder(collection, "shard"), RowsBuilder()
    with (folder / "vectors.f16").open("wb") as file:
        for photo, regions in photos:
            if len(regions):
                file.write(projection.project(regions).astype("<f2").tobytes())
                builder.add(photo, regions)
            if builder.count >= MAX_ROWS:
                break
    rows, queries = builder.rows(), projection.sample_queries
    if not len(rows):
        return None
    tuned = build_index(VectorFile(folder / "vectors.f16", queries.shape[1]), len(rows), queries, device)
    info = ShardInfo(
        len(rows), int(rows.table["id"][-1]) + 1, queries.shape[1], tuned.probes, tuned.recall, tuned.lists
    )
    with (folder / "index.faiss").open("wb") as file:  # Through Python, so that a full disk is an OSError.
        faiss.write_index(tuned.index, faiss.BufferedIOWriter(faiss.PyCallbackIOWriter(file.write)))
    np.save(folder / "rows.npy", rows.table, allow_pickle=False)
    (folder / "shard.json").write_text(json.dumps({"format": FORMAT, **asdict(info), "labels": rows.labels}))
    return seal(folder), info


def read_rows(folder: Path) -> Rows:
    path = folder / "shard.json"
    labels = parse_versioned(path.read_bytes(), path, FORMAT, REPAIR)["labels"]
    return Rows(np.asarray(np.load(folder / "rows.npy", mmap_mode="r", allow_pickle=False)), labels)


def open_shard(collection: Collection, part: Part, info: ShardInfo, device: str) -> LocalSegment:
    folder = verified_folder(collection, part)
    try:
        candidates = Candidates.open(folder / "index.faiss", info.probes, device)
        return LocalSegment(collection, read_rows(folder), VectorFile(folder / "vectors.f16", info.width), candidates)
    except (RuntimeError, ValueError, OSError) as error:
        raise DamagedError(f"The index in {folder} cannot be read ({error}). {REPAIR}") from error
