"""Queries that arrive while the encoder is busy go through it together. A lone query never waits."""

import queue
import threading
import time
from concurrent.futures import Future
from dataclasses import dataclass, field

import faiss

from probe.text.mentions import Mention
from service.api.metrics import Metrics
from service.engine import Engine
from service.schemas import SearchQuery, SearchResult
from store.errors import InvalidInputError, OverloadedError

_LARGEST_BATCH = 32
_RECENT_SECONDS = 0.2


@dataclass(frozen=True)
class _Waiting:
    query: SearchQuery
    mention: Mention
    answer: Future[SearchResult] = field(default_factory=Future)
    since: float = field(default_factory=time.perf_counter)


class Batcher:
    def __init__(self, engine: Engine, metrics: Metrics, capacity: int) -> None:
        self._engine, self._metrics, self._capacity = engine, metrics, capacity
        self._queue: queue.SimpleQueue[_Waiting | None] = queue.SimpleQueue()
        self._last_arrival = 0.0
        self._worker = threading.Thread(target=self._work, name="search", daemon=True)
        metrics.queued.set_function(self._queue.qsize)

    def start(self) -> None:
        self._worker.start()

    def stop(self) -> None:
        self._queue.put(None)
        self._worker.join(timeout=10)

    def busy(self) -> bool:
        return not self._queue.empty() or time.monotonic() - self._last_arrival < _RECENT_SECONDS

    def submit(self, queries: list[tuple[SearchQuery, Mention]]) -> list[Future[SearchResult]]:
        """All are queued or none. An empty queue takes any batch, so that none is refused for ever."""
        if (queued := self._queue.qsize()) and queued + len(queries) > self._capacity:
            raise OverloadedError("The search queue is full.")
        self._last_arrival = time.monotonic()
        waiting = [_Waiting(query, mention) for query, mention in queries]
        for entry in waiting:
            self._queue.put(entry)
        return [entry.answer for entry in waiting]

    def _work(self) -> None:
        faiss.omp_set_num_threads(1)  # For this thread. A search is short, and idle OpenMP threads spin long after it.
        while True:
            taken = [self._queue.get()]
            while len(taken) < _LARGEST_BATCH and not self._queue.empty():
                taken.append(self._queue.get())
            if batch := [entry for entry in taken if entry and entry.answer.set_running_or_notify_cancel()]:
                self._metrics.batch_sizes.observe(len(batch))
                for entry in batch:
                    self._metrics.stages.labels("queue").observe(time.perf_counter() - entry.since)
                self._answer(batch)
            if None in taken:
                return

    def _answer(self, batch: list[_Waiting]) -> None:
        try:
            results = self._engine.search_many([entry.query for entry in batch], [entry.mention for entry in batch])
        except Exception as error:
            for entry in batch:
                if isinstance(error, InvalidInputError) and len(batch) > 1:
                    self._answer([entry])  # One client's mistake must not fail the others.
                else:
                    entry.answer.set_exception(error)
        else:
            for entry, result in zip(batch, results, strict=True):
                entry.answer.set_result(result)
