"""Where FAISS runs: on how many threads, and on which GPUs."""

import logging
import sys
import threading
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path
from typing import Any, TypeVar
from weakref import WeakValueDictionary

import faiss

from store.errors import UnavailableError
from store.machine.devices import (
    choose_device,
    driver_too_old,
    gpu_capabilities,
    has_nvidia_driver,
    too_old,
    usable_cpus,
)
from store.records import Floats, Ids

GPU_LIMIT = 2048  # Of both k and nprobe.
# A GPU resource has one scratch area and an unguarded table of allocations, so searching, cloning and freeing
# all take turns. It is re-entrant because the garbage collector may free an index in a thread that holds it.
GPU_LOCK = threading.RLock()
_OLDEST_CARD, _CUDA = (7, 0), 12  # What the faiss-gpu wheel is built for.

Result = TypeVar("Result")
# From queries, a count and nprobe to scores and positions, or to None if the CPU has to do it.
GpuSearch = Callable[[Floats, int, int], tuple[Floats, Ids] | None]
log = logging.getLogger("wordpatch")


def faiss_device(name: str) -> str:
    """Return "cpu" or "cuda"."""

    def objection() -> str | None:
        if not (cards := gpu_capabilities()) or not hasattr(faiss, "StandardGpuResources"):  # faiss-cpu lacks it.
            return None
        return driver_too_old(_CUDA, "FAISS") or too_old(min(cards), _OLDEST_CARD, "FAISS")

    # get_num_gpus aborts the process on most CUDA errors, so the driver is asked first.
    return choose_device(name, lambda: has_nvidia_driver() and faiss.get_num_gpus() > 0, "FAISS", objection)


def limit_threads() -> None:
    """Call before FAISS, in each thread: OpenMP keeps its limit for the calling thread only."""
    if faiss.omp_get_max_threads() > _most_threads():
        faiss.omp_set_num_threads(_most_threads())


@cache
def _most_threads() -> int:
    return 1 if sys.platform == "darwin" else usable_cpus()  # For macOS, see the note in store/__init__.py.


def try_on_gpu(device: str, work: Callable[[], Result]) -> Result | None:
    """None means that the CPU has to do it: there is no GPU, or it is full and `device` is "auto"."""
    return None if faiss_device(device) == "cpu" else _unless_full(device, work)


def _unless_full(device: str, work: Callable[[], Result]) -> Result | None:
    try:
        with GPU_LOCK:
            return work()
    except (RuntimeError, MemoryError) as error:
        reason = " ".join(str(error).split())
        if device == "cuda":
            raise UnavailableError(
                f"The GPU cannot take the index. Free some of its memory, or use --device cpu. FAISS says: {reason}"
            ) from error
        log.warning("The GPU cannot take the index, so the CPU is used. FAISS says: %s", reason)
        return None


class GpuIndex:
    """An inverted file is split over all cards. A flat index goes to one, since FAISS cannot split it."""

    _index: Any = None

    def __init__(self, index: faiss.Index) -> None:
        self._lock = GPU_LOCK  # The module's names may be gone when __del__ runs at exit.
        if isinstance(index, faiss.IndexIVF):
            options = faiss.GpuMultipleClonerOptions()
            options.shard = True
            self._index = faiss.index_cpu_to_gpu_multiple_py(_gpu_resources(), index, options)
        else:
            self._index = faiss.index_cpu_to_gpu(_gpu_resources()[0], 0, index)

    def __del__(self) -> None:
        with self._lock:
            self._index = None

    def search(self, queries: Floats, count: int, nprobe: int) -> tuple[Floats, Ids]:
        with self._lock:
            if nprobe:
                faiss.GpuParameterSpace().set_index_parameter(self._index, "nprobe", nprobe)
            scores, positions = self._index.search(queries, count)
        return scores, positions


_gpu_indexes: WeakValueDictionary[Path, GpuIndex] = WeakValueDictionary()


def gpu_search(path: Path, device: str) -> GpuSearch | None:
    """A shard's file never changes, so a newer publication shares the clone that the older one still holds."""
    clone = try_on_gpu(
        device, lambda: _gpu_indexes.get(path) or _gpu_indexes.setdefault(path, GpuIndex(faiss.read_index(str(path))))
    )
    if clone is None:
        return None
    return lambda *arguments: _unless_full(device, partial(clone.search, *arguments))


@cache
def _gpu_resources() -> list[Any]:
    return [faiss.StandardGpuResources() for _ in range(faiss.get_num_gpus())]
