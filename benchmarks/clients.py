"""Starting servers on loopback and putting load on them, with as little work as a client can do."""

import http.client
import json
import socket
import subprocess
import sys
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import psutil

Query = dict[str, Any]
SEARCH = "/v1/search"
_START_SECONDS = 600


@dataclass(frozen=True)
class Server:
    port: int
    process: psutil.Process
    start_seconds: float

    def connect(self) -> closing[http.client.HTTPConnection]:
        return closing(http.client.HTTPConnection("127.0.0.1", self.port, timeout=300))

    def megabytes(self) -> float:
        """Resident, mapped files included."""
        return float(self.process.memory_info().rss / 1e6)


@contextmanager
def running(
    collection: Path, plain: bool = False, device: str = "cpu", env: dict[str, str] | None = None
) -> Iterator[Server]:
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    ours = ["service", "serve", "-c", collection, "--host", "127.0.0.1", "--port", port, "--device", device]
    command = [sys.executable, "-m", *map(str, ["benchmarks.speed.plain", collection, port, device] if plain else ours)]
    started = time.perf_counter()
    with subprocess.Popen(command, stderr=subprocess.DEVNULL, env=env) as process:
        try:
            while not _is_ready(port):
                if process.poll() is not None or time.perf_counter() - started > _START_SECONDS:
                    raise RuntimeError(f"The server did not become ready: {' '.join(command)}")
                time.sleep(0.1)
            yield Server(port, psutil.Process(process.pid), time.perf_counter() - started)
        finally:
            process.terminate()


def _is_ready(port: int) -> bool:
    try:
        with closing(http.client.HTTPConnection("127.0.0.1", port, timeout=_START_SECONDS)) as connection:
            connection.request("GET", "/readyz")
            return connection.getresponse().status == 200
    except OSError:
        return False


def post(connection: http.client.HTTPConnection, query: Query, route: str = SEARCH) -> tuple[int, bytes]:
    connection.request("POST", route, json.dumps(query).encode(), {"Content-Type": "application/json"})
    response = connection.getresponse()
    return response.status, response.read()


def latencies(server: Server, queries: Sequence[Query], route: str = SEARCH) -> list[float]:
    """In milliseconds, one request after another."""
    times = []
    with server.connect() as connection:
        for query in queries:
            started = time.perf_counter()
            status, body = post(connection, query, route)
            times.append(1000 * (time.perf_counter() - started))
            if status != 200:
                raise RuntimeError(f"{status}: {body!r}")
    return times


def throughput(server: Server, queries: Sequence[Query], clients: int = 16) -> float:
    started = time.perf_counter()
    with ThreadPoolExecutor(clients) as pool:
        list(pool.map(lambda first: latencies(server, queries[first::clients]), range(clients)))
    return len(queries) / (time.perf_counter() - started)
