"""Routes that search."""

import asyncio
from typing import Annotated

from anyio import to_thread
from fastapi import APIRouter, Form, Query

from probe.text.mentions import Mention
from service.api.routes.parameters import FlatQuery, PhotoQuery
from service.api.state import Server
from service.schemas import BatchRequest, BatchResult, Patches, SearchQuery, SearchResult, numbers
from store.errors import InvalidInputError

router = APIRouter(tags=["search"])


@router.post("/v1/search")
async def search(query: SearchQuery, server: Server) -> SearchResult:
    """The patches that a word means in its caption."""
    (answer,) = server.batcher.submit([(query, query.mention())])
    return await asyncio.wrap_future(answer)


@router.get("/v1/search")
async def search_by_url(query: Annotated[FlatQuery, Query()], server: Server) -> SearchResult:
    """The same, with flat parameters."""
    return await search(query.query(), server)


@router.post("/v1/search/batch")
async def search_batch(request: BatchRequest, server: Server) -> BatchResult:
    """Several queries, answered in order. One invalid query refuses the batch, and is named."""
    answers = server.batcher.submit(await to_thread.run_sync(_located, request.queries))
    results = []
    try:
        for answer in answers:
            results.append(await asyncio.wrap_future(answer))
    except InvalidInputError as error:
        raise type(error)(f"queries.{len(results)}: {error}") from None
    finally:
        for answer in answers:
            answer.cancel()
    return BatchResult(results=results)


@router.post("/v1/search/photo")
async def search_by_photo(
    query: Annotated[PhotoQuery, Form(media_type="multipart/form-data")], server: Server
) -> Patches:
    """Patches like a box in an uploaded photo. The photo is not kept."""
    box, options = numbers(query.box, float, 4, "box") if query.box else None, query.options()

    def work() -> Patches:
        server.engine.searcher()
        with server.metrics.timed("detect"):
            feature = server.uploads.feature_of(query.photo.file.read(), box)
        return server.engine.similar_to_feature(feature, options)

    return await to_thread.run_sync(work, limiter=server.uploading)


def _located(queries: list[SearchQuery]) -> list[tuple[SearchQuery, Mention]]:
    located = []
    for number, query in enumerate(queries):
        try:
            located.append((query, query.mention()))
        except InvalidInputError as error:
            raise InvalidInputError(f"queries.{number}: {error}") from None
    return located
