"""Taking turns: quick queries have a thread of their own, and long work runs beside it in steps that give way."""

import asyncio
import threading
import time
from collections.abc import AsyncGenerator, Callable, Iterator, Sequence
from concurrent.futures import CancelledError, ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from typing import TypeVar
from weakref import WeakValueDictionary

from service.api.metrics import Metrics
from service.api.scheduling.answers import Answer, answer_each
from service.api.scheduling.batching import Batcher, use_one_faiss_thread
from service.api.scheduling.cost import QUICK_TOKENS, batches, cost
from service.engine import Engine
from service.search.queries import SearchQuery
from service.search.searcher import Pause
from store.errors import OverloadedError

Result = TypeVar("Result")

_LONG_THREADS = 3
_LONG_THREADS_PER_CLIENT = 2  # Leaves a thread for the other clients.
_WAIT_PER_SECOND_WORKED = 4  # Under constant quick queries, long work keeps a fifth of the time.
_POLL_SECONDS = 0.005
_RECENT_SECONDS = 0.2


class Scheduler:
    """A client is known by its address. Cancelling a coroutine drops its work, at the latest at the next pause."""

    def __init__(self, engine: Engine, metrics: Metrics, capacity: int) -> None:
        self._engine, self._metrics, self._capacity = engine, metrics, capacity
        self._batcher = Batcher(engine, metrics)
        self._long_threads = ThreadPoolExecutor(_LONG_THREADS, "long-search", use_one_faiss_thread)
        self._turns: WeakValueDictionary[str, asyncio.Semaphore] = WeakValueDictionary()
        self._long_queries = 0
        metrics.queued.set_function(lambda: self._batcher.queued() + self._long_queries)

    def start(self) -> None:
        self._batcher.start()

    def stop(self) -> None:
        self._batcher.stop()
        self._long_threads.shutdown(cancel_futures=True)

    def busy(self) -> bool:
        return bool(self._long_queries) or self._batcher.busy_within(_RECENT_SECONDS)

    async def search(self, client: str, query: SearchQuery) -> Answer:
        if (tokens := cost(query)) <= QUICK_TOKENS:
            return await asyncio.wrap_future(self._batcher.submit(client, query, tokens))
        (answer,) = [answer async for answer in self.search_many(client, [query])]
        return answer

    async def search_many(self, client: str, queries: Sequence[SearchQuery]) -> AsyncGenerator[Answer, None]:
        """In order. After each batch, the request goes to the back of the queue."""
        with self._queued(len(queries)):
            for batch in batches(queries):
                self._metrics.batch_sizes.observe(batch.stop - batch.start)
                for answer in await self.run(client, partial(answer_each, self._engine, queries[batch])):
                    yield answer

    async def run(self, client: str, work: Callable[[Pause], Result]) -> Result:
        """One step of long work, in a thread. It should call the function that it is given every few milliseconds."""
        cancelled = threading.Event()
        async with self._turns.setdefault(client, asyncio.Semaphore(_LONG_THREADS_PER_CLIENT)):
            try:
                return await asyncio.wrap_future(self._long_threads.submit(self._step, work, cancelled))
            finally:
                cancelled.set()

    def _step(self, work: Callable[[Pause], Result], cancelled: threading.Event) -> Result:
        resumed = time.monotonic()

        def pause() -> None:
            nonlocal resumed
            now = time.monotonic()
            deadline = now + min(_WAIT_PER_SECOND_WORKED * (now - resumed), 1.0)
            while self._batcher.busy_within(_POLL_SECONDS) and (left := deadline - time.monotonic()) > 0:
                time.sleep(min(left, _POLL_SECONDS))
            if cancelled.is_set():
                raise CancelledError
            resumed = time.monotonic()

        return work(pause)

    @contextmanager
    def _queued(self, count: int) -> Iterator[None]:
        """An empty queue takes any batch, so that none is refused for ever."""
        if self._long_queries and self._long_queries + count > self._capacity:
            raise OverloadedError("The search queue is full.")
        self._long_queries += count
        try:
            yield
        finally:
            self._long_queries -= count
