"""Talking to a Milvus server, so that one that is down costs a request little time and no traceback."""

import logging
import os
import threading
import time
from contextlib import suppress
from functools import cache
from typing import Any
from urllib.parse import urlsplit

from store.errors import InvalidInputError, MissingExtraError, UnavailableError

TOKEN_VARIABLE = "WORDPATCH_MILVUS_TOKEN"
QUICK_SECONDS = 2.0
_SECONDS_BETWEEN_TRIES = 1.0
_CHANNEL_OPTIONS = {
    # gRPC would otherwise wait up to two minutes before it tried a server again.
    "grpc.max_reconnect_backoff_ms": 1000,
    "grpc.use_local_subchannel_pool": 1,
    # The client's own rate of pings makes a server with gRPC's defaults hang up. Our calls have deadlines anyway.
    "grpc.keepalive_time_ms": 360_000,
    "grpc.keepalive_permit_without_calls": 0,
}

log = logging.getLogger("wordpatch")


class RefusedError(UnavailableError):
    """Milvus is there, and said no."""


def checked_uri(uri: str) -> str:
    """The address goes into the manifest, so it may hold no secret. Nor may a message repeat one."""
    if "@" in uri or "?" in uri:
        raise InvalidInputError(f"Leave credentials out of Milvus's address. Put them in {TOKEN_VARIABLE}.")
    with suppress(ValueError):
        parts = urlsplit(uri.strip())
        if parts.scheme in ("http", "https") and parts.hostname and parts.port != 0:
            return parts.geturl().rstrip("/")
    raise InvalidInputError(f"'{uri}' is no address of a Milvus server. Give one like http://127.0.0.1:19530")


@cache
def library() -> Any:
    os.environ.setdefault("PYTHON_DOTENV_DISABLED", "1")  # Importing it would load the nearest .env file.
    try:
        import pymilvus
    except ImportError:
        raise MissingExtraError("Search on Milvus", "milvus") from None
    for name in ("pymilvus", "pymilvus.milvus_client"):  # They print a traceback for every error that they raise.
        logging.getLogger(name).setLevel(logging.CRITICAL)
    return pymilvus


class Server:
    """Connects on first use. While Milvus is down, one caller a second tries it and the others fail at once."""

    def __init__(self, uri: str, token: str) -> None:
        self._uri, self._token = uri, token
        self._client: Any = None
        self._connecting = threading.Lock()
        self._down_until = 0.0

    def call(self, method: str, *arguments: Any, timeout: float = 600.0, **options: Any) -> Any:
        """Any method of MilvusClient."""
        from grpc import RpcError

        client = self._connected()
        try:
            return getattr(client, method)(*arguments, timeout=timeout, **options)
        except (library().MilvusException, RpcError) as error:
            self._connected(doubted=True)
            reason = error.details() if isinstance(error, RpcError) else error.message
            raise RefusedError(f"Milvus could not {method.replace('_', ' ')}: {reason}") from error

    def _connected(self, doubted: bool = False) -> Any:
        if self._client and not doubted and not self._down_until:
            return self._client
        if not self._connecting.acquire(blocking=not self._down_until):
            raise _down()
        try:
            if time.monotonic() < self._down_until:
                raise _down()
            self._greet()
            return self._client
        finally:
            self._connecting.release()

    def _greet(self) -> None:
        from grpc import RpcError

        try:
            self._client = self._client or library().MilvusClient(
                self._uri, token=self._token, timeout=QUICK_SECONDS, grpc_options=_CHANNEL_OPTIONS
            )
            self._client.get_server_version(timeout=QUICK_SECONDS)
        except (library().MilvusException, RpcError) as error:
            if not self._down_until:
                log.info("Milvus at %s does not answer: %s", self._uri, error)
            self._down_until = time.monotonic() + _SECONDS_BETWEEN_TRIES
            raise _down() from error
        self._down_until = 0.0


def server_at(uri: str) -> Server:
    library()
    return _shared(checked_uri(uri), os.environ.get(TOKEN_VARIABLE, ""))


_shared = cache(Server)


def _down() -> UnavailableError:
    """Without the address, since anyone may read what /readyz says."""
    return UnavailableError(
        f"Milvus does not answer, or does not accept {TOKEN_VARIABLE}. The records are unharmed. "
        "Start it, or do without it: wordpatch backend faiss"
    )
