"""Both ends of the line from a primary to its mirrors."""

import hmac
import logging
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any
from urllib.parse import urlsplit

import httpx
import uvicorn
from fastapi import Depends, FastAPI, Header, HTTPException, Query
from fastapi.responses import FileResponse, JSONResponse

from service.api import errors
from service.api.guards.browsers import BrowserGuard
from service.settings import Settings
from store import Collection
from store.errors import InvalidInputError, NotFoundError, UnavailableError, WordpatchError
from store.mirror.follower import Mirror
from store.mirror.source import Answer, Source

KEY_VARIABLE = "WORDPATCH_MIRROR_KEY"
_PAGES_PER_PULL = 20

Number = Annotated[int, Query(ge=0, le=1 << 62)]
HexKey = Annotated[str, Query(pattern="^([0-9a-f]{2}){0,511}$")]
log = logging.getLogger("wordpatch")


def feed_server(collection: Collection, host: str) -> uvicorn.Server:
    """Apart from the API, since it hands out every record and is meant for an inner network."""
    key, source = os.environ.get(KEY_VARIABLE, ""), Source(collection)
    if not key and host not in ("127.0.0.1", "::1", "localhost"):
        raise InvalidInputError(f"Anyone who reaches {host} could copy the collection. Set {KEY_VARIABLE} first.")

    def authorise(authorization: Annotated[str, Header()] = "") -> None:
        if key and not hmac.compare_digest(authorization.encode(), f"Bearer {key}".encode()):
            raise HTTPException(401, f"{KEY_VARIABLE} must be the same at the mirror as at the primary.")

    app = FastAPI(openapi_url=None, dependencies=[Depends(authorise)])
    errors.install(app)
    app.add_middleware(BrowserGuard, keyed=bool(key), allowed_hosts=Settings().allowed_hosts)

    @app.get("/mirror/state")
    def state() -> JSONResponse:
        return JSONResponse(source.state())

    @app.get("/mirror/changes")
    def changes(next_id: Number, removals: Number, lineage: Number = 0, format: Number = 1) -> JSONResponse:
        return JSONResponse(source.changes(next_id, removals, lineage, format))

    @app.get("/mirror/page")
    def page(table: str, start: HexKey, digest: str, format: Number = 1) -> JSONResponse:
        return JSONResponse(source.page(table, start, digest, format))

    @app.get("/mirror/published_file")
    def published_file(part: str, name: str) -> FileResponse:
        return FileResponse(source.published_file(part, name))

    @app.get("/mirror/picture")
    def picture(photo_id: Number) -> FileResponse:
        return FileResponse(source.picture(photo_id))

    return uvicorn.Server(uvicorn.Config(app, log_config=None, access_log=False, timeout_graceful_shutdown=5))


class RemotePrimary:
    def __init__(self, url: str) -> None:
        if not url.startswith(("http://", "https://")) or "@" in url or not urlsplit(url).hostname:
            raise InvalidInputError("Give the address that `wordpatch mirror serve` shows, like http://primary:8001")
        self._url = url.rstrip("/")
        authorization = f"Bearer {os.environ.get(KEY_VARIABLE, '')}".strip().encode()
        # No connection is kept between requests, so there is nothing to close.
        self._client = httpx.Client(
            headers={b"Authorization": authorization},
            timeout=60,
            follow_redirects=True,
            limits=httpx.Limits(max_keepalive_connections=0),
        )

    def ask(self, route: str, **arguments: Any) -> Answer:
        with self._get(route, arguments) as response:
            response.read()
            answer: Answer = response.json()
            return answer

    def download(self, target: Path, route: str, **arguments: Any) -> None:
        with self._get(route, arguments) as response, target.open("wb") as file:
            file.writelines(response.iter_bytes())

    @contextmanager
    def _get(self, route: str, arguments: dict[str, Any]) -> Iterator[httpx.Response]:
        try:
            with self._client.stream("GET", f"{self._url}/mirror/{route}", params=arguments) as response:
                if not response.is_success:
                    raise self._refusal(route, response.status_code)
                yield response
        except (httpx.HTTPError, httpx.InvalidURL, OSError, ValueError) as error:
            raise UnavailableError(f"Copying from the primary at {self._url} failed: {error}") from error

    def _refusal(self, route: str, status: int) -> WordpatchError:
        if status == 401:
            return InvalidInputError(f"{KEY_VARIABLE} must be the same here as at the primary.")
        if status == 404 and route == "state":
            return InvalidInputError(f"{self._url} is not a `wordpatch mirror serve`.")
        kind = NotFoundError if status == 404 else UnavailableError
        return kind(f"The primary answered {status} when asked for {route}. Try again.")


def follow(mirror: Mirror, seconds: float) -> None:
    """For ever, and through the primary's outages."""
    trouble: str | None = "starting"
    while True:
        try:
            mirror.pull(_PAGES_PER_PULL)
            if trouble:
                log.info("Level with the primary.")
            trouble = None
        except (UnavailableError, NotFoundError) as error:
            if str(error) != trouble:
                log.warning("Falling behind: %s", error)
            trouble = str(error)
        time.sleep(seconds)
