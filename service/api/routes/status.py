"""Routes about the server and its collection."""

from contextlib import suppress
from dataclasses import asdict

from fastapi import APIRouter, Response
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest
from pydantic import BaseModel

from service import limits
from service.api.errors import documented
from service.api.state import Server
from service.operations.overview import Info, Suggestions, describe, suggest
from store.errors import WordpatchError

router = APIRouter(tags=["server"])
health = APIRouter(tags=["server"])


class ServerInfo(Info):
    writable: bool
    limits: dict[str, int]


class Health(BaseModel):
    status: str


@router.get("/v1/info")
def get_info(server: Server) -> ServerInfo:
    """The collection and the limits. Until it can be searched, `message` says what to run."""
    try:
        info = describe(server.engine.collection)
    except WordpatchError as error:
        info = Info(message=str(error))
    fixed = {name.lower(): value for name, value in vars(limits).items() if name.isupper()}
    chosen = {name.removeprefix("max_"): value for name, value in server.settings if name.startswith("max_")}
    return ServerInfo(**dict(info), writable=bool(server.settings.write_key), limits=fixed | chosen)


@router.get("/v1/suggestions")
def get_suggestions(server: Server) -> Suggestions:
    """Labels and folders to filter by, and queries to try."""
    return suggest(server.engine.collection)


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
def get_readiness(server: Server) -> Health:
    """A search would be answered."""
    server.engine.searcher().index.ping()
    return Health(status="ready")
