"""The timed rows: servers on loopback, in alternating rounds."""

import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks import clients
from benchmarks.clients import Query, Server
from benchmarks.reporting import spread, table
from benchmarks.speed.building import environment_of, marked
from benchmarks.speed.queries import CLAUSES, COCO, CONCEPT, PLAIN, Queries
from wordpatch import Engine, Hit

ROUNDS = 3
_WARM_UP, _MARKS, _MARKING_ROUNDS = 10, 200, 5
_SLOW_SHARE = 4  # The plain server gets this many times fewer queries.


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
            warm_up = [*queries.take(COCO, _WARM_UP), {"caption": "a dog and a cat " * 8, "word": "cat"}]
            for server in servers:
                clients.latencies(server, warm_up)
            yield servers


def _median(server: Server, queries: Sequence[Query], route: str = clients.SEARCH) -> float:
    return float(np.median(clients.latencies(server, queries, route)))


def _compared(
    name: str,
    servers: list[Server],
    measure: Callable[[Server, Sequence[Query]], float],
    take: Callable[[], Sequence[Query]],
) -> list[str]:
    """Round by round, so that a slow minute of the machine hits every side. All get the same queries."""
    rounds = []
    for _ in range(ROUNDS):
        asked = take()
        shares = asked, asked, asked[: len(asked) // _SLOW_SHARE // (2 if measure is clients.throughput else 1)]
        rounds.append([measure(server, share) for server, share in zip(servers, shares, strict=True)])
    return _row(name, np.array(rounds).T, higher=measure is clients.throughput)


def _row(name: str, figures: np.ndarray, higher: bool = False) -> list[str]:
    """`figures` is (sides, rounds), with ours first."""
    ratios = (figures[1:] / figures[0]) ** (-1 if higher else 1)
    cells = [cell for own, ratio in zip(figures[1:], ratios, strict=True) for cell in (spread(own), spread(ratio, 2))]
    return [name, spread(figures[0]), *cells, *[""] * (4 - len(cells))]


def _latency_rows(servers: list[Server], queries: Queries, size: str) -> list[list[str]]:
    return [
        _compared(f"A new {name}, {size}, ms", servers, _median, partial(queries.take, kind, 40))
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
        marks = [(thing, marked(engine, thing, _MARKS + _MARKING_ROUNDS)) for thing in queries.concepts.values()]
    with sides.servers(queries) as servers:
        rows = _latency_rows(servers, queries, size)
        for name, kind in (("plain captions", PLAIN), ("COCO captions", COCO)):
            measure = f"Queries a second, 16 clients, {name}, {size}"
            rows.append(_compared(measure, servers, clients.throughput, partial(queries.take, kind, 160)))
        clients.latencies(servers[0], [{"caption": f"[{name}]"} for name in queries.concepts])  # Each is learned once.
        rounds = []
        for thing, judged in marks[:ROUNDS]:
            searches, reviews = zip(
                *(_with_marks(thing, judged[at : at + _MARKS]) for at in range(_MARKING_ROUNDS)), strict=True
            )
            kinds = {kind: _median(servers[0], queries.take(kind, 20)) for kind in (PLAIN, CONCEPT, *CLAUSES)}
            kinds[f"a search with {_MARKS} marks"] = _median(servers[0], searches)
            kinds[f"a review with {_MARKS} marks"] = _median(servers[0], reviews[:1], "/v1/review/patches")
            rounds.append(kinds)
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


def _with_marks(thing: str, marks: Sequence[tuple[Hit, bool]]) -> tuple[Query, Query]:
    """The same marks in a search, and in a review that asks what to judge next."""
    caption = f"a [{thing}]"
    right, wrong = ([hit.id for hit, verdict in marks if verdict == side] for side in (True, False))
    changes = [{"patch_id": hit.id, "add": [{"name": "new", "box": hit.box, "right": ok}]} for hit, ok in marks]
    review = {"concepts": [{"name": "new", "caption": caption}], "changes": changes}
    return {"caption": caption, "right": right, "wrong": wrong}, review
