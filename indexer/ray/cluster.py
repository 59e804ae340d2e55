"""Joining a Ray cluster, or starting one that keeps to this machine."""

import logging
import os
import socket
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.util import find_spec
from typing import Any
from unittest.mock import patch
from urllib.parse import urlsplit

from store.errors import InvalidInputError, MissingExtraError, UnavailableError

LOCAL = "local"
_LOOPBACK = ("127.0.0.1", "localhost", "::1")


def require_cluster(address: str) -> None:
    """Cheap enough to call before a detector is loaded. Ray itself tries a dead address for minutes."""
    if not all(map(find_spec, ("ray", "pyarrow", "pandas"))):
        raise MissingExtraError("Indexing on Ray", "ray")
    if address not in (LOCAL, "auto"):
        try:
            socket.create_connection(_host_and_port(address), timeout=5).close()
        except OSError as error:
            raise UnavailableError(f"No Ray cluster answers at {address} ({error}).") from None


def _host_and_port(address: str) -> tuple[str, int]:
    try:
        parts = urlsplit(f"//{address}")
        if parts.hostname and parts.port and not parts.path:
            return parts.hostname, parts.port
    except ValueError:
        pass
    raise InvalidInputError(
        f"'{address}' is no address for --ray. On a node of the cluster, give its head's HOST:PORT, or auto. "
        "Ray Data does not work through ray:// or the jobs server."
    )


def import_ray(loopback: bool) -> Any:
    """Ray reads these as it is imported, and the processes that it starts inherit them."""
    os.environ.setdefault("RAY_USAGE_STATS_ENABLED", "0")
    if loopback:  # Despite its name, it holds on Linux too. Without it, Ray listens on every interface.
        os.environ.setdefault("RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER", "0")
    import ray

    return ray


@contextmanager
def without_dashboard() -> Iterator[None]:
    """With the dashboard and usage reports off, Ray still starts a process that asks cloud metadata addresses."""
    with patch("ray._private.node.Node.start_api_server"):
        yield


@contextmanager
def connected(address: str) -> Iterator[Any]:
    """A program that is on Ray already keeps its connection."""
    ray = import_ray(address == LOCAL or (address != "auto" and _host_and_port(address)[0] in _LOOPBACK))
    if ray.is_initialized():
        yield ray
        return
    try:
        with without_dashboard():
            ray.init(address, include_dashboard=False, log_to_driver=False, logging_level=logging.ERROR)
    except (ConnectionError, RuntimeError, ValueError) as error:
        ray.shutdown()
        raise UnavailableError(f"Ray cannot be used at '{address}': {error}") from error
    try:
        yield ray
    finally:
        ray.shutdown()
