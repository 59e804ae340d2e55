"""Choosing how many of a Milvus table's lists a query must visit."""

import math

import numpy as np

from store.index.milvus.table import NLIST, Table, expression
from store.progress import Progress
from store.records import Floats

# Above the embedded index's, since the misses of the two add up when their answers are compared.
RECALL_TARGET = 0.998
_QUERIES = 1024
_LEAST_NPROBE = 32


def tune(table: Table, queries: Floats, stop: int, progress: Progress) -> tuple[int, float]:
    """The least nprobe with which those queries find their exact top 10 among the ids below `stop`, and its recall."""
    queries, nprobe = queries[:_QUERIES], _LEAST_NPROBE
    truth = table.search(queries, 10, expression(stop), NLIST, timeout=3600)
    while nprobe < NLIST:
        progress("Tuning the index", nprobe, 0)
        found = table.search(queries, 10, expression(stop), nprobe)
        recall = float(np.mean([np.isin(best.ids, hits.ids).mean() for best, hits in zip(truth, found, strict=True)]))
        if recall >= RECALL_TARGET:
            return nprobe, recall
        nprobe = math.ceil(nprobe * 1.5)
    return NLIST, 1.0
