"""Decoding pictures, and making their previews, in threads beside the models."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")

_MAX_THREADS = 8
_MAX_BATCH_PIXELS = 200_000_000  # Decoded pictures are held until their previews are made, at 4 bytes a pixel.


def map_ahead(function: Callable[[Item], Result], items: Iterable[Item], batch_size: int) -> Iterator[Result]:
    """Results in order. Enough of them are worked on ahead to feed a model with that batch size."""
    threads = min(batch_size, _MAX_THREADS)
    pending: deque[Future[Result]] = deque()
    with ThreadPoolExecutor(threads, thread_name_prefix="pictures") as pool:
        for item in items:
            pending.append(pool.submit(function, item))
            while pending and (len(pending) > threads or pending[0].done()):
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()


def batches(items: Iterable[Item], batch_size: int, pixels: Callable[[Item], int]) -> Iterator[list[Item]]:
    batch: list[Item] = []
    for item in items:
        batch.append(item)
        if len(batch) == batch_size or sum(map(pixels, batch)) > _MAX_BATCH_PIXELS:
            yield batch
            batch = []
    if batch:
        yield batch
