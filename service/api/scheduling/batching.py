"""Quick queries that arrive while the encoder is busy go through it together. A lone query never waits."""

import threading
import time
from collections import deque
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, field

import faiss

from service.api.metrics import Metrics
from service.api.scheduling.answers import Answer, answer_each
from service.api.scheduling.cost import QUERIES_PER_BATCH, TOKENS_PER_BATCH
from service.engine import Engine
from service.search.queries import SearchQuery
from store.machine.devices import usable_cpus

_RANKING_THREADS = 2  # Ranking holds the GIL for much of its time, so more would only wait for it.


@dataclass(frozen=True)
class _Waiting:
    query: SearchQuery
    tokens: int
    answer: Future[Answer] = field(default_factory=Future)
    since: float = field(default_factory=time.perf_counter)


class Batcher:
    """Fills each batch with one query of each waiting client in turn."""

    def __init__(self, engine: Engine, metrics: Metrics) -> None:
        self._engine, self._metrics = engine, metrics
        self._queues: dict[str, deque[_Waiting]] = {}  # By client; the first has the next turn.
        self._changed = threading.Condition()
        self._stopping = self._working = False
        self._idle_since = 0.0
        self._worker = threading.Thread(target=self._work, name="search", daemon=True)
        self._rankers = ThreadPoolExecutor(min(usable_cpus(), _RANKING_THREADS), "ranking", use_one_faiss_thread)

    def start(self) -> None:
        self._worker.start()

    def stop(self) -> None:
        with self._changed:
            self._stopping = True
            self._changed.notify()
        self._worker.join(timeout=10)
        self._rankers.shutdown(wait=False)

    def queued(self) -> int:
        with self._changed:
            return sum(map(len, self._queues.values()))

    def busy_within(self, seconds: float) -> bool:
        return self._working or bool(self._queues) or time.monotonic() - self._idle_since < seconds

    def submit(self, client: str, query: SearchQuery, tokens: int) -> Future[Answer]:
        """A query whose future is cancelled before its turn is dropped."""
        entry = _Waiting(query, tokens)
        with self._changed:
            self._queues.setdefault(client, deque()).append(entry)
            self._changed.notify()
        return entry.answer

    def _work(self) -> None:
        use_one_faiss_thread()
        while True:
            with self._changed:
                self._changed.wait_for(lambda: self._queues or self._stopping)
                if not self._queues:
                    return
                self._working = True
                batch = self._take_batch()
            if batch:
                self._answer(batch)
            self._idle_since, self._working = time.monotonic(), False

    def _take_batch(self) -> list[_Waiting]:
        batch: list[_Waiting] = []
        tokens = 0
        while self._queues and len(batch) < QUERIES_PER_BATCH and tokens < TOKENS_PER_BATCH:
            client = next(iter(self._queues))
            queue = self._queues.pop(client)
            if (entry := queue.popleft()).answer.set_running_or_notify_cancel():
                batch.append(entry)
                tokens += entry.tokens
            if queue:
                self._queues[client] = queue
        return batch

    def _answer(self, batch: list[_Waiting]) -> None:
        self._metrics.batch_sizes.observe(len(batch))
        for entry in batch:
            self._metrics.stages.labels("queue").observe(time.perf_counter() - entry.since)
        try:
            answers = answer_each(self._engine, [entry.query for entry in batch], executor=self._rankers)
        except Exception as error:
            for entry in batch:
                entry.answer.set_exception(error)
        else:
            for entry, answer in zip(batch, answers, strict=True):
                entry.answer.set_result(answer)


def use_one_faiss_thread() -> None:
    """For the calling thread. A search is short, and idle OpenMP threads spin long after it."""
    faiss.omp_set_num_threads(1)
