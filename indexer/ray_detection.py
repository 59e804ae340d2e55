"""Extraction through Ray Data. Outcomes come back in order to the one writer, so ids are as in a single process."""

import logging
import math
import os
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import islice
from typing import Any

from indexer.detectors import DetectorOptions
from indexer.extractor import Extractor, Outcome
from indexer.folder import Detect
from indexer.ray.cluster import LOCAL, connected, require_cluster
from indexer.ray.recovery import WorkerLostError, with_recovery
from indexer.sources.files import Source
from store.errors import InvalidInputError

_CPUS_PER_ACTOR = 4
_PHOTOS_PER_TASK = {"cpu": 16, "cuda": 128}
_FRAMES_PER_STEP = 4096  # Of videos: chosen here, and then sought and detected by the workers.
_TASKS_PER_RUN = 20_000  # Ray Data keeps track of each in this process.


@dataclass(frozen=True)
class Pool:
    actors: int
    device: str
    cpus: int


def on_ray(address: str | None = None, device: str = "auto") -> Callable[[Extractor, DetectorOptions], Detect]:
    """For the `distribute` of `wordpatch.index`. Ray is started or joined only if there are photos to detect."""
    address = address or os.environ.get("RAY_ADDRESS") or LOCAL
    require_cluster(address)
    return lambda extractor, options: partial(_detect, address, device, extractor.spaces, options)


def plan_pool(nodes: Sequence[dict[str, float]], device: str) -> Pool:
    """From each node's resources: an actor for each GPU, or without any, one for every few CPUs."""
    with_gpus = [node for node in nodes if node.get("GPU", 0) >= 1 and device != "cpu"]
    if with_gpus:
        cpus = min(_CPUS_PER_ACTOR, *(int(node.get("CPU", 0) // node["GPU"]) for node in with_gpus))
        return Pool(sum(int(node["GPU"]) for node in with_gpus), "cuda", cpus)
    sizes = [int(node["CPU"]) for node in nodes if node.get("CPU", 0) >= 1]
    if device == "cuda" or not sizes:
        raise InvalidInputError(f"The Ray cluster has no {'GPU' if device == 'cuda' else 'CPU'}. Add a node that has.")
    # The largest actor that leaves no more CPUs idle than one in five.
    cpus = next(n for n in range(_CPUS_PER_ACTOR, 0, -1) if 5 * sum(size % n for size in sizes) <= sum(sizes))
    return Pool(sum(size // cpus for size in sizes), "cpu", cpus)


def _detect(
    address: str, device: str, spaces: list[object], options: DetectorOptions, sources: Iterable[Source]
) -> Iterator[Outcome]:
    with connected(address) as ray:
        waiting = (source.unloaded() for source in sources)
        while step := list(islice(waiting, None if isinstance(sources, Sequence) else _FRAMES_PER_STEP)):
            yield from with_recovery(partial(_run, ray, device, spaces, options), step)


def _run(
    ray: Any, device: str, spaces: list[object], options: DetectorOptions, sources: Sequence[Source], singly: bool
) -> Iterator[Outcome]:
    """One Ray Data job, on the nodes that are alive now."""
    from ray import data

    from indexer.ray.rows import outcome_of, row_of
    from indexer.ray.worker import Worker

    logging.getLogger("ray.data").setLevel(logging.CRITICAL)
    pool = plan_pool([node["Resources"] for node in ray.nodes() if node["Alive"]], device)
    photos_per_task = 1 if singly else _PHOTOS_PER_TASK[pool.device]
    sources = sources[: _TASKS_PER_RUN * photos_per_task]
    tasks = math.ceil(len(sources) / photos_per_task)
    try:
        photos = data.from_items([row_of(source) for source in sources], override_num_blocks=tasks)
        photos.context.enable_progress_bars = photos.context.print_on_execution_start = False
        photos.context.execution_options.preserve_order = True
        with warnings.catch_warnings(action="ignore"):  # That max_restarts will go in Ray 2.64.
            answers = photos.map_batches(
                Worker,
                fn_constructor_args=(options, spaces, pool.device, max(pool.cpus, 1)),
                batch_size=None,
                batch_format="pyarrow",
                compute=data.ActorPoolStrategy(size=1 if singly else min(pool.actors, tasks)),
                num_cpus=pool.cpus,
                num_gpus=int(pool.device == "cuda"),
                max_restarts=0,
            )
        tables = answers.iter_batches(prefetch_batches=0, batch_size=None, batch_format="pyarrow")
        rows = (row for table in tables for row in table.to_pylist())
        for source, row in zip(sources, rows, strict=True):
            yield outcome_of(source, row)
    except ray.exceptions.RayError as error:
        raise WorkerLostError(str(error).strip().splitlines()[-1]) from error
