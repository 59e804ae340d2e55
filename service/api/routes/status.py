"""Routes about the server and its collection."""

import hashlib
from contextlib import suppress
from dataclasses import asdict

from anyio import to_thread
from fastapi import APIRouter, Request, Response
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest
from pydantic import BaseModel, Field

from service import limits
from service.api.errors import documented
from service.api.guards.keys import Access, granted, may_see_paths, may_teach
from service.api.readiness import LoadingError
from service.api.state import Server
from service.engine import Engine
from service.operations.overview import Info, describe_with
from service.search.searcher import Searcher
from store.errors import WordpatchError

router = APIRouter(tags=["server"])
health = APIRouter(tags=["server"])


class ServerInfo(Info):
    revision: str | None = Field(description="Changes whenever photos, captions, the probe or the index do.")
    collection: str | None = Field(description="Its full path, for holders of a key and for the server's own machine.")
    collection_id: str | None = Field(description="Tells it from other collections, and stays when it is moved.")
    loading: bool = Field(description="It is not ready only because its models are still being loaded.")
    writable: bool = Field(description="The server has a write key.")
    may_teach: bool = Field(description="This request may change stored concepts.")
    originals: bool = Field(description="Original files can be downloaded.")
    access: Access = Field(description="What this request's key allows.")
    key_valid: bool = Field(description="This request had one of the server's keys.")
    limits: dict[str, int]


class Health(BaseModel):
    status: str


@router.get("/v1/info")
async def get_info(request: Request, server: Server) -> ServerInfo:
    """The collection and the limits. Until it can be searched, `message` says what to run. Cheap enough to poll."""
    try:
        searcher, message, loading = await server.readiness.searcher(), None, False
    except (WordpatchError, OSError) as error:
        searcher, message, loading = None, server.reword(request, str(error)), isinstance(error, LoadingError)
    info, collection_id, revision = await to_thread.run_sync(_describe, server.engine, searcher)
    info.ready, info.message = searcher is not None, message
    info.advice = [server.reword(request, sentence) for sentence in info.advice]
    settings, access = server.settings, granted(request.headers, server.settings)
    fixed = {name.lower(): value for name, value in vars(limits).items() if name.isupper()}
    chosen = {name.removeprefix("max_"): value for name, value in settings if name.startswith("max_")}
    return ServerInfo(
        **dict(info),
        revision=revision,
        collection=str(server.engine.directory) if may_see_paths(request, settings) else None,
        collection_id=collection_id,
        loading=loading,
        writable=bool(settings.write_key),
        may_teach=may_teach(request, settings),
        originals=settings.originals,
        access=access or "read",
        key_valid=access is not None,
        limits=fixed | chosen,
    )


def _describe(engine: Engine, searcher: Searcher | None) -> tuple[Info, str | None, str | None]:
    """With the collection's id and revision. That is read first, so a change meanwhile shows in the next one."""
    try:
        collection = engine.collection
        state = (collection.last_write(), collection.revision(), collection.manifest, searcher and searcher.publication)
        revision = hashlib.blake2b(ascii(state).encode(), digest_size=8).hexdigest()
        return describe_with(collection, searcher.probe if searcher else None), collection.manifest.id, revision
    except (WordpatchError, OSError):
        if searcher:
            raise
        return Info(), None, None


@router.get("/metrics", response_class=Response, responses={200: {"content": {"text/plain": {}}}})
def get_metrics(server: Server) -> Response:
    with suppress(WordpatchError):
        for kind, count in asdict(server.engine.collection.counts()).items():
            server.metrics.size.labels(kind).set(count)
    return Response(generate_latest(server.metrics.registry), media_type=CONTENT_TYPE_LATEST)


@health.get("/healthz")
async def get_health() -> Health:
    """The process answers."""
    return Health(status="ok")


@health.get("/readyz", responses=documented(503))
async def get_readiness(server: Server) -> Health:
    """A search would be answered."""
    await server.readiness.searcher()
    return Health(status="ready")
