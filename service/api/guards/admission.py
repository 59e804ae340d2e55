"""What every request passes before any work is done: key, size and load."""

from fastapi import Request, Response
from starlette.datastructures import Headers
from starlette.exceptions import HTTPException
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from service.api.errors import error_response
from service.api.guards import keys
from service.settings import Settings

_TEACHING_ROUTES = ("/v1/concept", "/v1/sets")
_WRITABLE_ROUTES = ("/v1/photos", "/v1/captions", "/v1/exclusions", *_TEACHING_ROUTES)
_MAX_UPLOADS_IN_FLIGHT = 16
# No route takes such a form. They are parsed byte by byte in Python, so a large one would hold up the server.
_MAX_URL_ENCODED_BYTES = 1 << 16
# FastAPI goes through all of a URL's parameters once for each name.
_MAX_PARAMETER_NAMES = 64
# Making a million empty lists keeps Python's garbage collector busy for seconds. The largest evaluation has 60,000.
_MAX_BRACKETS = 200_000


class AdmissionMiddleware:
    def __init__(self, app: ASGIApp, settings: Settings) -> None:
        self._app, self._settings = app, settings
        self._in_flight = self._uploads_in_flight = 0

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self._app(scope, receive, send)
            return
        headers, received, brackets = Headers(scope=scope), 0, 0
        media_type = headers.get("content-type", "").partition(";")[0].strip().lower()
        upload, limit = media_type == "multipart/form-data", self._body_limit(media_type)

        async def counting_receive() -> Message:  # A chunked body states no length.
            nonlocal received, brackets
            message = await receive()
            chunk = message.get("body", b"")
            received += len(chunk)
            brackets += 0 if upload else chunk.count(b"[") + chunk.count(b"{")
            if received > limit:
                raise HTTPException(413, _too_large(limit))
            if brackets > _MAX_BRACKETS:
                raise HTTPException(413, f"The body has more than {_MAX_BRACKETS:,} opening brackets and braces.")
            return message

        refusal = self._refusal(scope, headers, limit, upload)
        self._in_flight += 1
        self._uploads_in_flight += upload
        try:
            await (refusal or self._app)(scope, counting_receive, send)
        finally:
            self._in_flight -= 1
            self._uploads_in_flight -= upload

    def _body_limit(self, media_type: str) -> int:
        if media_type == "multipart/form-data":
            return self._settings.max_upload_bytes
        if media_type == "application/x-www-form-urlencoded":
            return min(self._settings.max_body_bytes, _MAX_URL_ENCODED_BYTES)
        return self._settings.max_body_bytes

    def _refusal(self, scope: Scope, headers: Headers, limit: int, upload: bool) -> Response | None:
        path = scope["path"].removeprefix(scope.get("root_path", ""))
        if not path.startswith(("/v1/", "/metrics")):
            return None
        writes = path.startswith(_WRITABLE_ROUTES) and scope["method"] != "GET"
        teaches = path.startswith(_TEACHING_ROUTES) and keys.may_teach(Request(scope), self._settings)
        denied = None if teaches else keys.refusal(headers, self._settings, writes)
        if denied and not keys.has_ticket(path, scope["query_string"], self._settings):
            return denied
        if int(headers.get("content-length", 0)) > limit:
            return error_response(413, _too_large(limit))
        if len({pair.partition(b"=")[0] for pair in scope["query_string"].split(b"&")}) > _MAX_PARAMETER_NAMES:
            return error_response(422, f"The URL has more than {_MAX_PARAMETER_NAMES} different parameters.")
        full = self._in_flight >= self._settings.max_queue or (
            upload and self._uploads_in_flight >= _MAX_UPLOADS_IN_FLIGHT
        )
        return error_response(429, "The server has too many requests waiting.") if full and path != "/metrics" else None


def _too_large(limit: int) -> str:
    return f"The body is over the limit of {limit:,} bytes for its Content-Type."
