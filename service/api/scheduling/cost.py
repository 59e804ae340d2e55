"""Estimating a query's work before it is done. The unit is the time that the encoder takes for one token."""

import re
from collections.abc import Iterator, Sequence
from itertools import islice

from service.search.queries import SearchQuery

QUICK_TOKENS = 80
"""A query that costs more than this runs beside the quick ones, not among them."""
TOKENS_PER_BATCH = 384
QUERIES_PER_BATCH = 32

# About a subword: the real tokenizer would take milliseconds for a long caption.
_TOKEN = re.compile(r"[A-Za-z]{1,4}|\S")
_HITS_PER_TOKEN = 8
_EXACT_SCAN_TOKENS = 96
_TOKENS_PER_CLAUSE = 16


def cost(query: SearchQuery) -> int:
    tokens = sum(1 for _ in islice(_TOKEN.finditer(query.caption), TOKENS_PER_BATCH))
    ranking = (query.offset + query.k) // _HITS_PER_TOKEN + len(query.right) + len(query.wrong)
    clauses = _TOKENS_PER_CLAUSE * sum(len(clause.things) for clause in query.clauses or ())
    return tokens + ranking + query.exact * _EXACT_SCAN_TOKENS + query.look_closer * TOKENS_PER_BATCH + clauses


def batches(queries: Sequence[SearchQuery]) -> Iterator[slice]:
    """Runs of queries that fit one batch. A query that is over the budget goes alone."""
    start = spent = 0
    for position, query in enumerate(queries):
        tokens = cost(query)
        if position > start and (spent + tokens > TOKENS_PER_BATCH or position - start == QUERIES_PER_BATCH):
            yield slice(start, position)
            start, spent = position, 0
        spent += tokens
    if queries:
        yield slice(start, len(queries))
