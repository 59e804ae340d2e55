"""Routes that search for a word."""

from collections.abc import Sequence
from contextlib import aclosing
from functools import partial
from typing import Annotated, Literal

from fastapi import APIRouter, Query, Request, Response
from pydantic import BaseModel, Field

from service import limits, validation
from service.api import errors
from service.api.routes.parameters import FlatQuery
from service.api.routes.responses import json_list_response, json_response
from service.api.scheduling.answers import Answer
from service.api.scheduling.clients import client_of, while_connected
from service.api.state import Server, State
from service.search.queries import SearchQuery
from service.search.results import SearchResult
from service.search.searcher import Pause
from service.search.words import pointed_at
from service.validation import DEFERRED, InvalidFieldsError, parse
from store.errors import InvalidInputError

router = APIRouter(tags=["search"])


class BatchRequest(validation.Request):
    # The route validates them one by one, off the event loop.
    queries: list[Annotated[SearchQuery, DEFERRED]] = Field(max_length=limits.BATCH_QUERIES)
    on_error: Literal["fail", "report"] = Field(
        "fail", description="What a bad query does: refuse the whole batch, or get an error in its place."
    )


class BatchResult(BaseModel):
    results: list[SearchResult | errors.ErrorBody] = Field(description="Errors appear only with on_error: report.")


@router.post("/v1/search", response_model=SearchResult)
async def search(query: SearchQuery, request: Request, server: Server) -> Response:
    """The patches that a word means in its caption. Name the word, bracket it, or let the server pick it."""
    answer = await while_connected(request, server.scheduler.search(client_of(request), query))
    if isinstance(answer, InvalidInputError):
        raise answer
    return json_response(answer)


@router.get("/v1/search", response_model=SearchResult)
async def search_by_url(query: Annotated[FlatQuery, Query()], request: Request, server: Server) -> Response:
    """The same, with flat parameters."""
    return await search(query.query(), request, server)


@router.post("/v1/search/batch", response_model=BatchResult)
async def search_batch(batch: BatchRequest, request: Request, server: Server) -> Response:
    """Several queries, answered in order. A bad query refuses the batch and is named, unless `on_error` is report."""
    return json_list_response("results", await while_connected(request, _results(batch, client_of(request), server)))


async def _results(batch: BatchRequest, client: str, server: State) -> list[bytes]:
    """One JSON object for each query."""
    results: dict[int, bytes] = {}

    def record(position: int, answer: Answer) -> None:
        if isinstance(answer, bytes):
            results[position] = answer
            return
        status, problem = errors.classify(answer)
        if status >= 500:  # The fault is the collection's, so no query can be answered.
            raise answer
        if batch.on_error == "fail":
            raise InvalidFieldsError.within(["queries", position], answer)
        results[position] = errors.as_json(problem)

    queries: dict[int, SearchQuery] = {}
    for position, checked in enumerate(await server.scheduler.run(client, partial(_check_each, batch.queries))):
        if isinstance(checked, SearchQuery):
            queries[position] = checked
        else:
            record(position, checked)
    positions = iter(queries)
    async with aclosing(server.scheduler.search_many(client, list(queries.values()))) as answers:
        async for answer in answers:
            record(next(positions), answer)
    return [results[position] for position in range(len(results))]


def _check_each(unchecked: Sequence[object], pause: Pause) -> list[SearchQuery | InvalidInputError]:
    """All that can be found wrong without a model, so that a bad batch is refused before any search."""
    checked: list[SearchQuery | InvalidInputError] = []
    for fields in unchecked:
        try:
            query = parse(SearchQuery, fields)
            pointed_at(query)
            checked.append(query)
        except InvalidInputError as error:
            checked.append(error)
        pause()
    return checked
