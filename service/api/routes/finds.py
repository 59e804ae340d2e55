"""Routes for jobs that find every likely match."""

from collections.abc import AsyncIterator, Callable
from typing import Annotated, TypeVar

from anyio import to_thread
from fastapi import APIRouter, Query, Request, Response
from fastapi.responses import StreamingResponse
from pydantic import BaseModel, Field

from service import limits
from service.api.errors import documented
from service.api.routes.responses import attachment, binary
from service.api.scheduling.answers import Pause
from service.api.scheduling.clients import client_of
from service.api.state import Server
from service.datasets.destination import as_one_file
from service.datasets.formats import FORMATS, FormatName
from service.datasets.jobs import FindJob
from service.datasets.queries import FindRequest
from service.datasets.schemas import Match
from service.validation import DEFERRED, parse

Result = TypeVar("Result")
router = APIRouter(tags=["finds"])
_DOWNLOADS = binary(*dict.fromkeys(each.media_type for each in FORMATS.values())) | documented(404)


class FindList(BaseModel):
    finds: list[FindJob]


class MatchPage(BaseModel):
    matches: list[Match]
    next_offset: int | None = Field(description="The offset of the next page; null at the end.")


@router.post("/v1/finds", status_code=202)
def start_find(request: Annotated[FindRequest, DEFERRED], response: Response, server: Server) -> FindJob:
    """Queue a search for every likely match of one or more queries."""
    job = server.finds.submit(parse(FindRequest, request))  # Validated here, off the event loop.
    response.headers["Location"] = f"/v1/finds/{job.id}"
    return job


@router.get("/v1/finds")
def list_finds(server: Server) -> FindList:
    """Newest first."""
    return FindList(finds=server.finds.all())


@router.get("/v1/finds/{id}", responses=documented(404))
def get_find(id: str, server: Server) -> FindJob:
    """Its status and, once it is done, the count of patches and photos."""
    return server.finds.get(id)


@router.get("/v1/finds/{id}/matches", responses=documented(404))
def get_matches(
    id: str,
    server: Server,
    offset: Annotated[int, Query(ge=0, le=1 << 53)] = 0,
    limit: Annotated[int, Query(ge=1, le=limits.K)] = 100,
) -> MatchPage:
    """Likeliest first, to any depth."""
    matches, more = server.finds.matches(id, offset, limit)
    return MatchPage(matches=matches, next_offset=offset + limit if more else None)


@router.get("/v1/finds/{id}/download", response_class=Response, responses=_DOWNLOADS)
async def download_find(id: str, request: Request, server: Server, format: FormatName = "coco") -> Response:
    """The matches as a data set. A format that is a folder comes as a ZIP archive.

    The header Wordpatch-Left-Out counts the photos that were removed or changed since the job ran.
    """
    export, chosen = await to_thread.run_sync(server.finds.export, id), FORMATS[format]
    pieces = as_one_file(format, chosen.files(export))

    async def step(work: Callable[[], Result]) -> Result:
        def run(pause: Pause) -> Result:
            export.progress = lambda *_: pause()
            return work()

        return await server.scheduler.run(client_of(request), run)

    async def stream(piece: bytes | None) -> AsyncIterator[bytes]:
        while piece is not None:
            yield piece
            piece = await step(lambda: next(pieces, None))

    headers = {
        **attachment(f"wordpatch-{id[:8]}-{format}{chosen.suffix}"),
        "Wordpatch-Left-Out": str(await step(export.count_outdated)),
    }
    first = await step(lambda: next(pieces))  # A set that cannot be made is refused before the answer starts.
    return StreamingResponse(stream(first), headers=headers, media_type=chosen.media_type)


@router.post("/v1/finds/{id}/cancel", responses=documented(404))
def cancel_find(id: str, server: Server) -> FindJob:
    """A finished job stays as it is."""
    return server.finds.cancel(id)
