"""What a request's API key allows."""

import hmac
import re
import time
from typing import Literal

from fastapi import Request, Response
from starlette.datastructures import Headers

from service.api.errors import error_response
from service.api.guards.browsers import is_loopback
from service.settings import Settings

Access = Literal["read", "write"]
_TICKET = re.compile(r"ticket=(([0-9]{1,12})\.[0-9a-f]{64})")
_TICKET_SECONDS = 6 * 3600
_PROXY_HEADERS = ("forwarded", "x-forwarded-for", "x-real-ip")


def granted(headers: Headers, settings: Settings) -> Access | None:
    """None if the request has no key, or a wrong one."""
    scheme, _, token = headers.get("authorization", "").partition(" ")
    given = (headers.get("x-api-key") or (token.strip() if scheme.lower() == "bearer" else "")).encode("latin-1")
    may_read, may_write = (
        bool(key and hmac.compare_digest(given, key.get_secret_value().encode()))
        for key in (settings.read_key, settings.write_key)
    )
    return "write" if may_write else "read" if may_read else None


def refusal(headers: Headers, settings: Settings, writes: bool) -> Response | None:
    if writes and not settings.write_key:
        return error_response(403, "Writes are off. Start the server with WORDPATCH_WRITE_KEY set.")
    if not writes and not settings.read_key:
        return None
    access = granted(headers, settings)
    if access is None:
        message = "The API key is missing or wrong. Send it as 'Authorization: Bearer KEY'."
        return error_response(401, message, {"WWW-Authenticate": "Bearer"})
    return error_response(403, "This key may only read.") if writes and access == "read" else None


def ticket_for(path: str, settings: Settings, until: int | None = None) -> str | None:
    """Lets a client that cannot send a header get that one path for a while. None where no key is needed."""
    if not settings.read_key:
        return None
    until = until or int(time.time()) + _TICKET_SECONDS
    signature = hmac.new(settings.read_key.get_secret_value().encode(), f"{until} {path}".encode(), "sha256")
    return f"{until}.{signature.hexdigest()}"


def has_ticket(path: str, query: bytes, settings: Settings) -> bool:
    match = _TICKET.fullmatch(query.decode("latin-1"))
    if not match or int(match[2]) < time.time():
        return False
    return hmac.compare_digest(match[1], ticket_for(path, settings, int(match[2])) or "")


def may_see_paths(request: Request, settings: Settings) -> bool:
    """Holders of a key may, and on a server without a read key, so may programs on its own machine."""
    return bool(granted(request.headers, settings)) or (not settings.read_key and _is_local(request))


def may_teach(request: Request, settings: Settings) -> bool:
    """Holders of the write key may change concepts, and on a server without any key, so may its own machine."""
    if settings.write_key or settings.read_key:
        return granted(request.headers, settings) == "write"
    return _is_local(request)


def _is_local(request: Request) -> bool:
    return is_loopback(request.client) and not any(name in request.headers for name in _PROXY_HEADERS)
