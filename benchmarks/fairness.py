"""One client's search beside another's worst legal request. Exits 1 if it takes over ten times its idle time.

    python -m benchmarks.fairness COLLECTION [--seconds 15]

Each heavy request is repeated for that long and then abandoned, after which the server must fall idle.
"""

import argparse
import json
import socket
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from http.client import HTTPException
from itertools import count
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks import clients
from benchmarks.reporting import hardware, table
from service import limits

_MAX_RATIO = 10
_IDLE_SEARCHES = 40
_SECONDS_BETWEEN_SEARCHES = 0.05  # The heavy request is then at work when each search arrives.
_DEEP = {"k": limits.K, "offset": limits.OFFSET, "per_photo": 1}


def heavy_requests() -> dict[str, tuple[str, dict[str, Any] | None]]:
    """By name, each with its path and its body."""

    def batch(text: str, **options: Any) -> tuple[str, dict[str, Any]]:
        captions = (f"dog {number} {text}"[: limits.CAPTION_CHARACTERS] for number in range(limits.BATCH_QUERIES))
        return "/v1/search/batch", {"queries": [{"caption": each, "word": "dog", **options} for each in captions]}

    long_text = "a man runs after the bus " * 500
    return {
        "256 long captions": batch(long_text),
        "256 times k=1000": batch("on a sofa", k=limits.K),
        "k=1000, per_photo=1, offset=10,000": ("/v1/search", {"caption": "a dog", "word": "dog", **_DEEP}),
        "256 exact searches": batch("on a sofa", exact=True),
        "All of these at once": batch(long_text, exact=True, **_DEEP),
        "similar, as deep": ("/v1/patches/0/similar?" + "&".join(f"{name}={n}" for name, n in _DEEP.items()), None),
    }


@contextmanager
def repeating(server: clients.Server, path: str, body: dict[str, Any] | None) -> Iterator[None]:
    """Sends the request again and again, and hangs up at the end."""
    content, refusals = body and json.dumps(body).encode(), []
    with server.connect() as connection:
        connection.auto_open = False
        connection.connect()
        line = connection.sock

        def send() -> None:
            with suppress(OSError, HTTPException):
                while not refusals:
                    connection.request("POST" if body else "GET", path, content, {"Content-Type": "application/json"})
                    response = connection.getresponse()
                    while response.read(1 << 16):
                        pass
                    if response.status != 200:
                        refusals.append(response.status)

        sender = threading.Thread(target=send)
        sender.start()
        try:
            yield
        finally:
            line.shutdown(socket.SHUT_RDWR)
            sender.join()
    if refusals:
        raise RuntimeError(f"{path} was answered with {refusals[0]}, so it is no legal request.")


def search_milliseconds(server: clients.Server, number: int) -> float:
    """A new caption each time, so that no cache answers."""
    time.sleep(_SECONDS_BETWEEN_SEARCHES)
    return clients.latencies(server, [{"caption": f"a dog on sofa number {number}", "word": "dog"}])[0]


def seconds_until_idle(server: clients.Server) -> float:
    started = time.perf_counter()
    while server.process.cpu_percent(0.1) > 20:
        pass
    return time.perf_counter() - started


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("collection", type=Path)
    parser.add_argument("--seconds", type=float, default=15)
    arguments, numbers, rows, ratios = parser.parse_args(), count(), [], []
    with clients.running(arguments.collection) as server:
        for name, (path, body) in heavy_requests().items():
            idle = np.median([search_milliseconds(server, next(numbers)) for _ in range(_IDLE_SEARCHES)])
            beside, stop = [], time.monotonic() + arguments.seconds
            with repeating(server, path, body):
                while time.monotonic() < stop:
                    beside.append(search_milliseconds(server, next(numbers)))
            ratios.append(max(beside) / idle)
            times = (f"{ms:.0f}" for ms in (idle, np.median(beside), max(beside)))
            rows.append((name, *times, f"{ratios[-1]:.1f}", f"{seconds_until_idle(server):.1f}"))
    print(hardware(), end="\n\n")
    table(("Beside", "Idle, ms", "Median, ms", "Worst, ms", "Worst / idle", "Work ends after hang-up, s"), rows)
    raise SystemExit(int(max(ratios) > _MAX_RATIO))


if __name__ == "__main__":
    main()
