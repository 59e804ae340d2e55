"""The share of the top ten from scoring every region that the served search returns too."""

from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

from benchmarks.reporting import table
from benchmarks.speed.queries import CLAUSES, COCO, CONCEPT, PLAIN, Queries
from service.operations.backend import switch_backend
from store.machine.devices import usable_cpus
from wordpatch import Engine

KINDS = (PLAIN, COCO, CONCEPT, *CLAUSES)


def overlap(directory: Path, queries: Queries, count: int, device: str, milvus: str | None) -> None:
    asked = [query for kind in KINDS for query in queries.take(kind, count)]

    def top_tens(exact: bool) -> list[set[int]]:
        with Engine(directory, device) as engine, ThreadPoolExecutor(usable_cpus()) as pool, threadpool_limits(1):
            found = pool.map(lambda query: engine.search(**query, exact=exact).patches, asked)
            return [{hit.id for hit in hits} for hits in found]

    def row(name: str) -> list[str]:
        shares = [len(served & best) / len(best) for served, best in zip(top_tens(exact=False), truth, strict=True)]
        return [name, *(f"{share:.2f}" for share in np.reshape(shares, (len(KINDS), count)).mean(axis=1))]

    truth = top_tens(exact=True)
    rows = [row("FAISS")]
    if milvus:
        switch_backend(directory, milvus, device)
        rows.append(row("Milvus"))
        switch_backend(directory, None, device)
    table((f"Overlap, {count} queries each", *KINDS), rows)
