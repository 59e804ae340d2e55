"""Detection through Ray Data. Outcomes come back in order to the one writer, so ids are as in a single process."""

import logging
import math
import os
import time
import warnings
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

from indexer.detectors import Detector, DetectorOptions
from indexer.extractor import Outcome
from indexer.folder import Detect
from indexer.ray.cluster import LOCAL, connected, require_cluster
from indexer.sources import Source
from store import FeatureSpace
from store.errors import InvalidInputError, UnavailableError

_CPUS_PER_ACTOR = 4
_PHOTOS_PER_TASK = {"cpu": 16, "cuda": 128}
_TASKS_PER_RUN = 20_000  # Ray Data keeps track of each in this process.
_FRUITLESS_RUNS = 3

log = logging.getLogger("wordpatch")


@dataclass(frozen=True)
class Pool:
    actors: int
    device: str
    cpus: int


def on_ray(address: str | None = None, device: str = "auto") -> Callable[[Detector, DetectorOptions], Detect]:
    """For the `distribute` of `service.index`. Ray is started or joined only if there are photos to detect."""
    address = address or os.environ.get("RAY_ADDRESS") or LOCAL
    require_cluster(address)
    return lambda detector, options: partial(_detect, address, device, detector.space, options)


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
    address: str, device: str, space: FeatureSpace, options: DetectorOptions, sources: Sequence[Source]
) -> Iterator[Outcome]:
    """After a loss, a new run takes the photos that are left to the nodes that are left.

    Ray's own restarts would wait for ever for a lost node's CPUs, or retry for ever a photo that crashes workers.
    """
    with connected(address) as ray:
        from indexer.ray.worker import outcome_of

        done = fruitless = 0
        while done < len(sources):
            pool = plan_pool([node["Resources"] for node in ray.nodes() if node["Alive"]], device)
            before = done
            try:
                for row in _run(ray, pool, space, options, sources[done:]):
                    yield outcome_of(sources[done], row, space)
                    done += 1
            except ray.exceptions.RayError as error:
                cause = str(error).strip().splitlines()[-1]
                fruitless = 0 if done > before else fruitless + 1
                if fruitless == _FRUITLESS_RUNS:
                    raise UnavailableError(
                        f"Ray's workers keep failing, at {sources[done].file} or a photo soon after it: {cause} "
                        "What was detected is stored, and the same command goes on from there."
                    ) from error
                log.warning("A Ray worker was lost. Going on with the %d photos left.", len(sources) - done)
                time.sleep(5 * fruitless)  # Ray takes some seconds to see that a node is dead.


def _run(
    ray: Any, pool: Pool, space: FeatureSpace, options: DetectorOptions, sources: Sequence[Source]
) -> Iterator[dict[str, Any]]:
    from ray import data

    from indexer.ray.worker import Worker, row_of

    logging.getLogger("ray.data").setLevel(logging.CRITICAL)
    sources = sources[: _TASKS_PER_RUN * _PHOTOS_PER_TASK[pool.device]]
    tasks = math.ceil(len(sources) / _PHOTOS_PER_TASK[pool.device])
    photos = data.from_items([row_of(source) for source in sources], override_num_blocks=tasks)
    photos.context.enable_progress_bars = photos.context.print_on_execution_start = False
    photos.context.execution_options.preserve_order = True
    with warnings.catch_warnings(action="ignore"):  # That max_restarts will go in Ray 2.64.
        outcomes = photos.map_batches(
            Worker,
            fn_constructor_args=(options, space, pool.device, max(pool.cpus, 1)),
            batch_size=None,
            batch_format="pyarrow",
            compute=data.ActorPoolStrategy(size=min(pool.actors, tasks)),
            num_cpus=pool.cpus,
            num_gpus=int(pool.device == "cuda"),
            max_restarts=0,
        )
    for batch in outcomes.iter_batches(prefetch_batches=0, batch_size=None, batch_format="pyarrow"):
        yield from batch.to_pylist()
