"""What every request passes before any work is done: key, size and load. Then it is counted and logged."""

import hmac
import logging
import time

from fastapi import Response
from starlette.datastructures import Headers
from starlette.exceptions import HTTPException
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from service.api.errors import error_response
from service.api.metrics import Metrics
from service.settings import Settings

_UPLOAD_ROUTES = ("/v1/photos", "/v1/search/photo")
_MAX_UPLOADS_IN_FLIGHT = 16
log = logging.getLogger("wordpatch")


class AdmissionMiddleware:
    def __init__(self, app: ASGIApp, settings: Settings, metrics: Metrics) -> None:
        self._app, self._settings, self._metrics = app, settings, metrics
        self._in_flight = self._uploads_in_flight = 0

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self._app(scope, receive, send)
            return
        started, status, received = time.perf_counter(), 500, 0
        path = scope["path"].removeprefix(scope.get("root_path", ""))
        upload = scope["method"] == "POST" and path in _UPLOAD_ROUTES
        limit = self._settings.max_upload_bytes if upload else self._settings.max_body_bytes

        async def counting_receive() -> Message:  # A chunked body states no length.
            nonlocal received
            message = await receive()
            received += len(message.get("body", b""))
            if received > limit:
                raise HTTPException(413, _too_large(limit))
            return message

        async def noting_send(message: Message) -> None:
            nonlocal status
            if message["type"] == "http.response.start":
                status = message["status"]
                message["headers"] = [*message.get("headers", ()), (b"x-content-type-options", b"nosniff")]
            await send(message)

        refusal = self._refusal(scope, path, limit, upload)
        self._in_flight += 1
        self._uploads_in_flight += upload
        try:
            await (refusal or self._app)(scope, counting_receive, noting_send)
        finally:
            self._in_flight -= 1
            self._uploads_in_flight -= upload
            self._record(scope, status, time.perf_counter() - started)

    def _refusal(self, scope: Scope, path: str, limit: int, upload: bool) -> Response | None:
        if not path.startswith(("/v1/", "/metrics")):
            return None
        headers = Headers(scope=scope)
        if denied := self._denied(headers, writes=path.startswith("/v1/photos") and scope["method"] != "GET"):
            return denied
        if int(headers.get("content-length", 0)) > limit:
            return error_response(413, _too_large(limit))
        full = self._in_flight >= self._settings.max_queue or (
            upload and self._uploads_in_flight >= _MAX_UPLOADS_IN_FLIGHT
        )
        return error_response(429, "The server has too many requests waiting.") if full and path != "/metrics" else None

    def _denied(self, headers: Headers, writes: bool) -> Response | None:
        read_key, write_key = self._settings.read_key, self._settings.write_key
        if writes and not write_key:
            return error_response(403, "Writes are off. Start the server with WORDPATCH_WRITE_KEY set.")
        if not writes and not read_key:
            return None
        scheme, _, token = headers.get("authorization", "").partition(" ")
        given = (headers.get("x-api-key") or (token.strip() if scheme.lower() == "bearer" else "")).encode("latin-1")
        may_read, may_write = (
            bool(key and hmac.compare_digest(given, key.get_secret_value().encode())) for key in (read_key, write_key)
        )
        if may_write or (may_read and not writes):
            return None
        if may_read:
            return error_response(403, "This key may only read.")
        message = "The API key is missing or wrong. Send it as 'Authorization: Bearer KEY'."
        return error_response(401, message, {"WWW-Authenticate": "Bearer"})

    def _record(self, scope: Scope, status: int, seconds: float) -> None:
        # The template, not the path: captions stay out of logs, and the labels stay few.
        route = getattr(scope.get("route"), "path", "other")
        self._metrics.requests.labels(route, status).inc()
        self._metrics.latency.labels(route).observe(seconds)
        if self._settings.access_log and (status != 200 or route not in ("/healthz", "/readyz", "/metrics")):
            fields = {"method": scope["method"], "route": route, "status": status, "ms": round(1000 * seconds, 1)}
            log.info("request", extra={"fields": fields})


def _too_large(limit: int) -> str:
    return f"The body is over the limit of {limit:,} bytes."
