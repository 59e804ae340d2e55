"""Putting the server together."""

import logging
import re
import threading
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from importlib.metadata import version
from typing import Any

from fastapi import FastAPI
from fastapi.middleware.cors import CORSMiddleware

from service.api import errors
from service.api.guards.admission import AdmissionMiddleware
from service.api.guards.browsers import BrowserGuard
from service.api.hints import complete_commands
from service.api.recording import RecordingMiddleware
from service.api.routes import (
    by_photo,
    concepts,
    evaluations,
    finds,
    grounding,
    originals,
    page,
    patches,
    photos,
    search,
    status,
    suggestions,
    videos,
)
from service.api.state import State
from service.settings import Settings
from store.errors import WordpatchError

log = logging.getLogger("wordpatch")
_ID_FIELD = re.compile(r"(\w+_)?ids?|right|wrong")


class _Api(FastAPI):
    def openapi(self) -> dict[str, Any]:
        """The middleware checks keys before any route is reached, so FastAPI does not know of them."""
        schema = super().openapi()
        schema["components"]["securitySchemes"] = {"key": {"type": "http", "scheme": "bearer"}}
        schema["security"] = [{}, {"key": []}]
        _widen_ids(schema)
        return schema


def _widen_ids(node: object, is_id: bool = False) -> None:
    """Generated clients take an integer for 32 bits, which the ids of a restored collection outgrow."""
    if isinstance(node, list):
        for each in node:
            _widen_ids(each, is_id)
    elif isinstance(node, dict):
        if is_id and node.get("type") == "integer":
            node["format"] = "int64"
        for key, each in node.items():
            name = node.get("name") if key == "schema" else key
            _widen_ids(each, is_id or bool(_ID_FIELD.fullmatch(str(name))))


def create_app(settings: Settings | None = None) -> FastAPI:
    settings = settings or Settings()
    state = State(settings)

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        state.scheduler.start()
        state.jobs.start()
        state.finds.start()
        warming = threading.Thread(target=_warm_up, args=[state], name="warm-up")
        warming.start()
        yield
        state.jobs.stop()
        state.finds.stop()
        state.scheduler.stop()
        warming.join()
        state.engine.close()
        log.info("Stopped.")

    app = _Api(
        title="wordpatch",
        summary="Point at a word in a caption and get the image patches that it means.",
        version=version("wordpatch"),
        lifespan=lifespan,
        redoc_url=None,
        generate_unique_id_function=lambda route: route.name,
    )
    app.state.wordpatch = state
    unparsable = {400: {"description": "Not HTTP, or a URL over 64 KB. The web server answers in plain text."}}
    for routes in (
        search,
        by_photo,
        grounding,
        patches,
        originals,
        videos,
        photos,
        finds,
        concepts,
        evaluations,
        suggestions,
        status,
    ):
        app.include_router(routes.router, responses=errors.documented(401, 403, 413, 422, 429, 503) | unparsable)
    app.include_router(status.health)
    page.install(app)
    errors.install(app, state.reword)
    # A request meets the last one first.
    app.add_middleware(AdmissionMiddleware, settings=settings)
    if origins := settings.allowed_origins.replace(",", " ").split():
        app.add_middleware(
            CORSMiddleware, allow_origins=origins, allow_methods=["*"], allow_headers=["*"], expose_headers=["*"]
        )
    app.add_middleware(
        BrowserGuard, keyed=bool(settings.read_key), allowed_hosts=settings.allowed_hosts, origins=origins
    )
    app.add_middleware(RecordingMiddleware, metrics=state.metrics, access_log=settings.access_log)
    return app


def _warm_up(state: State) -> None:
    """In a thread, so that health checks are answered while models download."""
    try:
        state.engine.search("a photo of an axolotl", "axolotl")  # A rare word needs every encoder.
        log.info("Ready.")
    except (WordpatchError, OSError) as error:
        log.warning("Not ready: %s", complete_commands(str(error), state.engine.directory, show_path=True))
