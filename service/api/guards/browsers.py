"""Keeping other web sites from using a visitor's browser to reach the server."""

import socket
from collections.abc import Sequence
from fnmatch import fnmatchcase
from functools import lru_cache
from ipaddress import IPv4Address, IPv6Address, ip_address

from starlette.datastructures import Headers
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from service.api.errors import error_response

_RESPONSE_HEADERS = ((b"x-content-type-options", b"nosniff"), (b"x-frame-options", b"DENY"))
_FOREIGN_HOST = (
    "This server has no read key, so it answers only to local host names. "
    "Add this one to WORDPATCH_ALLOWED_HOSTS, or set WORDPATCH_READ_KEY."
)
_CROSS_SITE = (
    "Another site's page may not call or embed this server. Open its address in the browser itself, "
    "or add that page's origin to WORDPATCH_ALLOWED_ORIGINS."
)


class BrowserGuard:
    """Refuses requests from other sites than `origins` and, unless the server is `keyed`, foreign host names.

    A site can point its own name at this machine (DNS rebinding). The browser then takes the server for a part of
    that site, and only the Host header tells otherwise. `allowed_hosts` holds names or patterns, separated by commas.
    """

    def __init__(self, app: ASGIApp, keyed: bool, allowed_hosts: str = "", origins: Sequence[str] = ()) -> None:
        self._app, self._keyed, self._origins = app, keyed, origins
        self._configured = [host_name(entry) for entry in allowed_hosts.replace(",", " ").split()]
        machine = host_name(socket.gethostname())
        self._patterns = ["localhost", "*.localhost", machine, f"{machine}.local", *self._configured]

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self._app(scope, receive, send)
            return

        headers, answer = Headers(scope=scope), self._app
        listed = _asking_origin(scope["method"], headers) in self._origins
        embedding = (b"cross-origin-resource-policy", b"cross-origin" if listed else b"same-origin")

        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                message["headers"] = [*message.get("headers", ()), *_RESPONSE_HEADERS, embedding]
            await send(message)

        if self._checks_host(scope) and not all(map(self._is_own_host, headers.getlist("host"))):
            answer = error_response(403, _FOREIGN_HOST)
        elif _is_cross_site(headers) and not listed and not _follows_link(scope["method"], headers):
            answer = error_response(403, _CROSS_SITE)
        await answer(scope, receive, send_with_headers)

    def _checks_host(self, scope: Scope) -> bool:
        """On other interfaces the server cannot know its names, so there it checks only once they are configured."""
        return not self._keyed and (bool(self._configured) or is_loopback(scope.get("server")))

    def _is_own_host(self, host: str) -> bool:
        name = host_name(host)
        if (address := _address(name)) and not address.is_global:
            return True
        return any(fnmatchcase(name, pattern) for pattern in self._patterns)


def host_name(authority: str) -> str:
    """The name or address in "Example.org:8000", "http://example.org/" or "[::1]:8000"."""
    host = authority.lower().removeprefix("http://").removeprefix("https://").removesuffix("/")
    name, _, port = host.rpartition(":")
    if port.isdigit() and (":" not in name or name.endswith("]")):
        host = name
    return host.strip("[]").removesuffix(".")


def is_loopback(endpoint: tuple[str, int | None] | None) -> bool:
    address = _address(endpoint[0]) if endpoint else None
    return address is not None and address.is_loopback


@lru_cache(maxsize=256)
def _address(text: str) -> IPv4Address | IPv6Address | None:
    try:
        address = ip_address(text)
    except ValueError:
        return None
    return getattr(address, "ipv4_mapped", None) or address


def _asking_origin(method: str, headers: Headers) -> str | None:
    """A plain <img> or <video> sends no Origin, but its Referer starts with one."""
    if "origin" in headers or method != "GET":
        return headers.get("origin")
    return "/".join(headers.get("referer", "").split("/")[:3])


def _is_cross_site(headers: Headers) -> bool:
    """Another port of the same machine counts as another site. Browsers send Sec-Fetch-Site only to secure origins."""
    if site := headers.get("sec-fetch-site"):
        if site not in ("same-origin", "none"):
            return True
        if site == "same-origin":
            return False
    if (origin := headers.get("origin")) is None:
        return False
    hosts = (headers.get(name, "").lower() for name in ("host", "x-forwarded-host"))
    return origin.lower().rpartition("://")[2] not in filter(None, hosts)


def _follows_link(method: str, headers: Headers) -> bool:
    top_level = headers.get("sec-fetch-dest", "document") == "document"
    return method == "GET" and headers.get("sec-fetch-mode") == "navigate" and top_level
