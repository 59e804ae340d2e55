"""Answering the queries of one batch, so that a bad one does not fail the others."""

from collections.abc import Sequence
from concurrent.futures import Executor

from pydantic_core import to_json

from service.engine import Engine
from service.search.queries import SearchQuery
from service.search.searcher import Pause
from store.errors import InvalidInputError

Answer = bytes | InvalidInputError
"""A SearchResult as JSON, which spares the event loop the encoding, or why there is none."""


def answer_each(
    engine: Engine, queries: Sequence[SearchQuery], pause: Pause | None = None, executor: Executor | None = None
) -> list[Answer]:
    try:
        return [to_json(result) for result in engine.search_many(queries, pause=pause, executor=executor)]
    except InvalidInputError as error:
        if len(queries) == 1:
            return [error]
    halves = queries[: len(queries) // 2], queries[len(queries) // 2 :]
    return [answer for half in halves for answer in answer_each(engine, half, pause, executor)]
