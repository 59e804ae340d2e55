"""A FAISS index that proposes candidates, on the CPU or on the GPUs."""

import math
import sys
import threading
from functools import cache
from pathlib import Path
from typing import Any

import faiss

from store.devices import choose_device
from store.records import Floats, Ids

GPU_LIMIT = 2048  # Of both k and nprobe.
# A GPU resource has one scratch area, so even searches must take turns.
GPU_LOCK = threading.Lock()


def faiss_device(name: str) -> str:
    if sys.platform == "darwin":  # See the note in store/__init__.py.
        faiss.omp_set_num_threads(1)
    return choose_device(name, lambda: faiss.get_num_gpus() > 0, "FAISS")


class Candidates:
    """`probes` is how many inverted lists a query visits; 0 means that the index is flat."""

    def __init__(self, index: faiss.Index, probes: int, device: str = "cpu") -> None:
        self.probes = probes
        self._lists: int = faiss.extract_index_ivf(index).nlist if probes else 0
        self._on_gpu = device == "cuda"
        self._index: Any = _clone_to_gpus(index) if self._on_gpu else index

    @classmethod
    def open(cls, path: Path, probes: int, device: str) -> "Candidates":
        flags = faiss.IO_FLAG_MMAP_IFC if device == "cpu" else 0
        return cls(faiss.read_index(str(path), flags), probes, device)

    def search(self, queries: Floats, count: int, widen: float = 1.0) -> Ids:
        """Positions, padded with -1. No selectors: on a GPU, FAISS accepts and ignores them."""
        probes = min(math.ceil(self.probes * widen), self._lists, GPU_LIMIT)
        found: Ids
        if self._on_gpu:
            with GPU_LOCK:
                if probes:
                    faiss.GpuParameterSpace().set_index_parameter(self._index, "nprobe", probes)
                _, found = self._index.search(queries, count)
        else:
            parameters = faiss.SearchParametersIVF(nprobe=probes) if probes else None
            _, found = self._index.search(queries, count, params=parameters)
        return found


@cache
def _gpu_resources() -> list[Any]:
    return [faiss.StandardGpuResources() for _ in range(faiss.get_num_gpus())]


def _clone_to_gpus(index: faiss.Index) -> Any:
    options = faiss.GpuMultipleClonerOptions()
    # Flat indexes are small, and FAISS cannot shard the float16 kind.
    options.shard = isinstance(index, faiss.IndexIVF)
    with GPU_LOCK:
        return faiss.index_cpu_to_gpu_multiple_py(_gpu_resources(), index, options)
