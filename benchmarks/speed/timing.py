"""The timed rows: servers on loopback, in alternating rounds."""

import os
import shutil
import subprocess
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from itertools import chain, zip_longest
from pathlib import Path
from typing import NamedTuple

import numpy as np

from benchmarks import clients
from benchmarks.clients import Query, Server
from benchmarks.reporting import spread, table
from benchmarks.speed.building import environment_of
from benchmarks.speed.marks import MARKS, marked, with_marks
from benchmarks.speed.queries import CLAUSES, COCO, CONCEPT, PLAIN, Queries
from wordpatch import Engine

ROUNDS = 5
_WARM_UP, _MARKING_ROUNDS = 40, 5
_KINDS, _REVIEW = (PLAIN, CONCEPT, *CLAUSES), "/v1/review/patches"
_SLOW_SHARE = 8  # The plain server gets this many times fewer queries.


class Request(NamedTuple):
    server: Server
    query: Query
    route: str = clients.SEARCH


@dataclass(frozen=True)
class Sides:
    """The same regions, as this checkout has built them and as the `release` has."""

    ours: Path
    earlier: Path
    release: Path
    device: str

    @contextmanager
    def servers(self, queries: Queries) -> Iterator[list[Server]]:
        """Ours, the release's and the plain one."""
        sides = (self.ours, False, None), (self.earlier, False, environment_of(self.release)), (self.ours, True, None)
        with ExitStack() as stack:
            servers = [stack.enter_context(clients.running(at, plain, self.device, env)) for at, plain, env in sides]
            for file in filter(Path.is_file, chain(self.ours.rglob("*"), self.earlier.rglob("*"))):
                with file.open("rb") as opened, Path(os.devnull).open("wb") as nowhere:
                    shutil.copyfileobj(opened, nowhere)  # Into the file cache, so that no side waits for the disk.
            warm_up = [*queries.take(COCO, _WARM_UP), {"caption": "a dog and a cat " * 8, "word": "cat"}]
            for server in servers:
                clients.latencies(server, warm_up)
            yield servers


def _medians(requests: Sequence[Sequence[Request]]) -> list[float]:
    """Of each list. The lists take turns request by request, so that a slow second of the machine hits them all."""
    times: list[list[float]] = [[] for _ in requests]
    for turn in zip_longest(*requests):
        for own, request in zip(times, turn, strict=True):
            own += clients.latencies(request.server, [request.query], request.route) if request else []
    return [float(np.median(own)) for own in times]


def _shares(servers: list[Server], asked: Sequence[Query]) -> Iterator[tuple[Server, Sequence[Query]]]:
    """All get the same queries."""
    return zip(servers, (asked, asked, asked[: len(asked) // _SLOW_SHARE]), strict=True)


def _row(name: str, figures: np.ndarray, higher: bool = False) -> list[str]:
    """`figures` is (sides, rounds), with ours first."""
    ratios = (figures[1:] / figures[0]) ** (-1 if higher else 1)
    cells = [cell for own, ratio in zip(figures[1:], ratios, strict=True) for cell in (spread(own), spread(ratio, 2))]
    return [name, spread(figures[0]), *cells, *[""] * (4 - len(cells))]


def _latency_rows(servers: list[Server], queries: Queries, size: str) -> list[list[str]]:
    def a_round(kind: str) -> list[float]:
        shares = _shares(servers, queries.take(kind, 40))
        return _medians([[Request(server, query) for query in share] for server, share in shares])

    return [
        _row(f"A new {name}, {size}, ms", np.array([a_round(kind) for _ in range(ROUNDS)]).T)
        for name, kind in (("plain caption", PLAIN), (COCO, COCO))
    ]


def _print(rows: list[list[str]]) -> None:
    table(("Measure", "wordpatch", "Release", "Times better", "Plain", "Times better"), rows)


def small(sides: Sides, queries: Queries, size: str) -> None:
    def seconds(query: Query, directory: Path, environment: dict[str, str] | None) -> float:
        command = [
            sys.executable,
            "-m",
            "service",
            "search",
            query["caption"],
            "--word",
            query["word"],
            "-c",
            directory,
        ]
        started = time.perf_counter()
        subprocess.run(command, check=True, capture_output=True, env=environment)
        return time.perf_counter() - started

    with sides.servers(queries) as servers:
        rows = _latency_rows(servers, queries, size)
    ways = (sides.ours, None), (sides.earlier, environment_of(sides.release))
    times = [[1000 * seconds(query, *way) for way in ways] for query in queries.take(COCO, ROUNDS)]
    _print([*rows, _row("`wordpatch search`, start to end, ms", np.array(times).T)])


def large(sides: Sides, queries: Queries, size: str) -> None:
    with Engine(sides.ours, sides.device) as engine:
        marks = [(thing, marked(engine, thing, MARKS + _MARKING_ROUNDS)) for thing in queries.concepts.values()]
    with sides.servers(queries) as servers:
        rows = _latency_rows(servers, queries, size)
        for name, kind in (("plain captions", PLAIN), ("COCO captions", COCO)):
            measure = f"Queries a second, 16 clients, {name}, {size}"
            rates = [
                [clients.throughput(*each) for each in _shares(servers, queries.take(kind, 160))] for _ in range(ROUNDS)
            ]
            rows.append(_row(measure, np.array(rates).T, higher=True))
        clients.latencies(servers[0], [{"caption": f"[{name}]"} for name in queries.concepts])  # Each is learned once.
        rounds = []
        for thing, judged in marks[:ROUNDS]:
            asked = {kind: [Request(servers[0], each) for each in queries.take(kind, 20)] for kind in _KINDS}
            marking = [with_marks(thing, judged[at : at + MARKS]) for at in range(_MARKING_ROUNDS)]
            asked[f"a search with {MARKS} marks"] = [Request(servers[0], search) for search, _ in marking]
            asked[f"a review with {MARKS} marks"] = [Request(servers[0], review, _REVIEW) for _, review in marking]
            rounds.append(dict(zip(asked, _medians(list(asked.values())), strict=True)))
        memories = [
            [(info.rss - getattr(info, "shared", 0)) / 1e6] for info in (s.process.memory_info() for s in servers)
        ]
        rows.append(_row(f"Server memory that is not file cache, {size}, MB", np.array(memories)))
        rows.append(_row("Seconds until ready", np.array([[server.start_seconds] for server in servers])))
    _print(rows)
    costs = [
        [kind, spread([each[kind] for each in rounds]), spread([each[kind] / each[PLAIN] for each in rounds], 2)]
        for kind in rounds[0]
    ]
    table((f"Query, {size}", "ms", "Times a plain caption's"), costs)
