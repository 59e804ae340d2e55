"""Both ends of the line from a primary to its mirrors."""

import hmac
import json
import logging
import os
import shutil
import time
from collections.abc import Iterator
from contextlib import contextmanager
from http.client import HTTPException as BrokenAnswer
from pathlib import Path
from typing import Annotated, Any
from urllib.error import HTTPError
from urllib.parse import urlencode, urlsplit
from urllib.request import Request, urlopen

import uvicorn
from fastapi import Depends, FastAPI, Header, HTTPException, Query
from fastapi.responses import FileResponse, JSONResponse

from service.api import errors
from store import Collection
from store.errors import InvalidInputError, NotFoundError, UnavailableError
from store.mirror.follower import Mirror
from store.mirror.source import Answer, Source

KEY_VARIABLE = "WORDPATCH_MIRROR_KEY"
_PAGES_PER_PULL = 20

Number = Annotated[int, Query(ge=0, le=1 << 62)]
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

    @app.get("/mirror/state")
    def state() -> JSONResponse:
        return JSONResponse(source.state())

    @app.get("/mirror/changes")
    def changes(next_id: Number, removals: Number) -> JSONResponse:
        return JSONResponse(source.changes(next_id, removals))

    @app.get("/mirror/page")
    def page(table: str, start: Annotated[str, Query(pattern="^([0-9a-f]{2}){0,511}$")], digest: str) -> JSONResponse:
        return JSONResponse(source.page(table, start, digest))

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

    def ask(self, route: str, **arguments: Any) -> Answer:
        with self._get(route, arguments) as response:
            answer: Answer = json.load(response)
            return answer

    def download(self, target: Path, route: str, **arguments: Any) -> None:
        with self._get(route, arguments) as response, target.open("wb") as file:
            shutil.copyfileobj(response, file)
            if response.length:
                raise BrokenAnswer("the file was cut short")

    @contextmanager
    def _get(self, route: str, arguments: dict[str, Any]) -> Iterator[Any]:
        request = Request(f"{self._url}/mirror/{route}?{urlencode(arguments)}")
        request.add_unredirected_header("Authorization", f"Bearer {os.environ.get(KEY_VARIABLE, '')}".strip())
        try:
            with urlopen(request, timeout=60) as response:
                yield response
        except HTTPError as error:
            if error.code == 401:
                raise InvalidInputError(f"{KEY_VARIABLE} must be the same here as at the primary.") from None
            if error.code == 404 and route == "state":
                raise InvalidInputError(f"{self._url} is not a `wordpatch mirror serve`.") from None
            kind = NotFoundError if error.code == 404 else UnavailableError
            raise kind(f"The primary answered {error.code} when asked for {route}. Try again.") from None
        except (OSError, BrokenAnswer, ValueError) as error:
            raise UnavailableError(f"Copying from the primary at {self._url} failed: {error}") from error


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
