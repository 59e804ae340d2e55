"""Answering the queries of one batch, so that a bad one does not fail the others."""

from collections.abc import Sequence

from pydantic_core import to_json

from service.engine import Engine
from service.schemas import SearchQuery
from service.search.searcher import Pause
from store.errors import InvalidInputError

Answer = bytes | InvalidInputError
"""A SearchResult as JSON, which spares the event loop the encoding, or why there is none."""


def answer_each(engine: Engine, queries: Sequence[SearchQuery], pause: Pause | None = None) -> list[Answer]:
    try:
        return [to_json(result) for result in engine.search_many(queries, pause=pause)]
    except InvalidInputError as error:
        if len(queries) == 1:
            return [error]
    half = len(queries) // 2
    return answer_each(engine, queries[:half], pause) + answer_each(engine, queries[half:], pause)
