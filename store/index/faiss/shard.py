"""A shard: the index of one range of patch ids, as a folder that never changes."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import faiss
import numpy as np

from store.collection import Collection
from store.errors import DamagedError
from store.files import parse_versioned
from store.index.building import Projected
from store.index.faiss import tuning
from store.index.faiss.candidates import CandidateIndex
from store.index.faiss.hardware import gpu_search
from store.index.faiss.segment import LocalSegment
from store.index.faiss.vectors import VectorFile
from store.index.rows import LiveRows, PatchRows, PatchRowsBuilder
from store.index.stored import to_stored
from store.manifest import Part
from store.parts import REPAIR, new_folder, seal, verified_folder
from store.records import Floats

FORMAT = 1
MAX_ROWS = 1 << 20  # Bounds the memory that a build needs, whatever the collection's size.
_RESCORED_ROWS = 16_384  # Above this, rescoring only the photos that a flat index proposes saves time.
_CENTROIDS = "centroids.npy"  # A flat shard has none, and an older inverted file may lack it.


@dataclass(frozen=True)
class ShardInfo:
    """The shard holds `rows` patches with ids below `stop`. `recall` is at 10, on the probe's sample queries."""

    rows: int
    stop: int
    width: int
    nprobe: int
    recall: float
    nlist: int = 0

    @property
    def too_large_to_be_flat(self) -> bool:
        """Earlier releases left up to 250,000 rows flat when they built on a GPU."""
        return not self.nprobe and self.rows > tuning.FLAT_ROWS


def write_shard(
    collection: Collection, photos: Iterator[Projected], queries: Floats, device: str
) -> tuple[Part, ShardInfo] | None:
    """Take photos until the shard is full, and tune it on those queries. None if there are no photos."""
    folder, builder, width = new_folder(collection, "shard"), PatchRowsBuilder(), queries.shape[1]
    with (folder / "vectors.f16").open("wb") as file:
        for photo, regions, vectors in photos:
            file.write(vectors.astype("<f2").tobytes())
            builder.add(photo, regions)
            if builder.count >= MAX_ROWS:
                break
    if not len(rows := builder.rows()):
        return None
    tuned = tuning.build_index(VectorFile(folder / "vectors.f16", width), len(rows), queries, device)
    with (folder / "index.faiss").open("wb") as file:  # Through Python, so that a full disk is an OSError.
        faiss.write_index(tuned.index, faiss.BufferedIOWriter(faiss.PyCallbackIOWriter(file.write)))
    if tuned.centroids is not None:
        np.save(folder / _CENTROIDS, tuned.centroids, allow_pickle=False)
    rows.save(folder)
    nlist = 0 if tuned.centroids is None else len(tuned.centroids)
    info = ShardInfo(len(rows), rows.stop, width, tuned.nprobe, tuned.recall, nlist)
    (folder / "shard.json").write_text(json.dumps({"format": FORMAT, **to_stored(info), "labels": rows.labels}))
    return seal(folder), info


def read_rows(folder: Path) -> PatchRows:
    path = folder / "shard.json"
    try:
        return PatchRows.load(folder, parse_versioned(path.read_bytes(), path, FORMAT, REPAIR)["labels"])
    except (KeyError, ValueError) as error:
        raise _unreadable(folder, error) from error


def open_shard(collection: Collection, part: Part, info: ShardInfo, device: str) -> LocalSegment:
    folder = verified_folder(collection, part)
    try:
        rows = read_rows(folder)  # First, since it checks the format.
        index = faiss.read_index(str(folder / "index.faiss"), faiss.IO_FLAG_MMAP_IFC)
        centroids = np.load(folder / _CENTROIDS, allow_pickle=False) if _CENTROIDS in part.files else None
        vectors = VectorFile(folder / "vectors.f16", info.width)
    except (RuntimeError, ValueError, OSError) as error:
        raise _unreadable(folder, error) from error
    candidates = CandidateIndex(index, info.nprobe, gpu_search(folder / "index.faiss", device), centroids)
    return LocalSegment(
        LiveRows(collection, rows),
        vectors,
        candidates,
        info.nprobe > 0 or info.rows > min(tuning.FLAT_ROWS, _RESCORED_ROWS),
    )


def _unreadable(folder: Path, error: Exception) -> DamagedError:
    return DamagedError(f"The index in {folder} cannot be read ({error}). {REPAIR}")
