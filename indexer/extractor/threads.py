"""Working on several pictures at once: in threads beside the models, or in lanes that each run the models."""

import math
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")

_MAX_THREADS = 8
_MAX_BATCH_PIXELS = 200_000_000  # Decoded pictures are held until their previews are made, at 4 bytes a pixel.


def map_ahead(
    function: Callable[[Item], Result],
    items: Iterable[Item],
    batch_size: int,
    initializer: Callable[[], None] | None = None,
) -> Iterator[Result]:
    """Results in order. Enough of them are worked on ahead to feed a model with that batch size."""
    threads = min(batch_size, _MAX_THREADS)
    pending: deque[Future[Result]] = deque()
    with ThreadPoolExecutor(threads, "pictures", initializer) as pool:
        for item in items:
            pending.append(pool.submit(function, item))
            while pending and (len(pending) > threads or pending[0].done()):
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()


def runs_in_lanes(model: object) -> bool:
    """A model says so if it runs on the CPU, and may be called from several threads at once."""
    return getattr(model, "in_lanes", False)


def map_in_lanes(function: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
    """Results in order, with PyTorch's threads divided among the items.

    Cores that share one photo wait for each other after every operator. Cores with a photo each never do.
    """
    import torch

    threads = torch.get_num_threads()
    for_each = math.ceil(threads / _MAX_THREADS)

    def take_share() -> None:
        torch.get_num_threads()  # A thread's first call overwrites its count with the process's.
        torch.set_num_threads(for_each)

    try:
        yield from map_ahead(function, items, threads // for_each, take_share)
    finally:
        torch.set_num_threads(threads)  # The last count that was set is also that of every new thread.


def batches(items: Iterable[Item], batch_size: int, pixels: Callable[[Item], int]) -> Iterator[list[Item]]:
    batch: list[Item] = []
    for item in items:
        batch.append(item)
        if len(batch) == batch_size or sum(map(pixels, batch)) > _MAX_BATCH_PIXELS:
            yield batch
            batch = []
    if batch:
        yield batch
