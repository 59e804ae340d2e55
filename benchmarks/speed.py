"""Search speed against the plain pipeline and an earlier release, in alternating rounds.

    python -m benchmarks.speed COLLECTION instances.json [--release CHECKOUT] [--milvus URI] [--device cuda]

COLLECTION holds COCO photos with their captions, indexed with the defaults. The run needs about 10 GB of memory and
6 GB of disk. CHECKOUT is a clone at the release to compare with, which searches the same regions without embeddings.
"""

import argparse
import os
import subprocess
import sys
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial
from itertools import islice
from pathlib import Path
from random import Random

import numpy as np

from benchmarks import clients, synthetic
from benchmarks.clients import Query
from benchmarks.reporting import hardware, say, spread, table
from probe.data.pairs import label_names
from probe.data.splits import split_of
from probe.evaluation.box_precision import true_boxes
from probe.evaluation.suites import suite_queries
from service.labels import read_instances
from service.operations.backend import switch_backend
from service.operations.publishing import refresh_index
from store import Collection
from wordpatch import Engine

ROUNDS = 3
_QUERIES_PER_SUITE = 30


def distinct_queries(collection: Collection) -> Iterator[Query]:
    """One for each caption, those of test photos first, so that no cache could answer."""
    names, used = label_names(collection), set()
    for photo in sorted(collection.photos(), key=lambda photo: split_of(photo.identity) != "test"):
        for number, caption in enumerate(collection.captions(photo)):
            if caption.lower() not in used and (mentions := list(names.find(caption))):
                used.add(caption.lower())
                yield {"caption": caption, "word": mentions[number % len(mentions)][0].word}


def _alternating(*measures: Callable[[], float]) -> list[list[float]]:
    """Round by round, so that a slow minute of the machine hits every side."""
    return np.array([[measure() for measure in measures] for _ in range(ROUNDS)]).T.tolist()


def _row(measure: str, ours: list[float], other: str, theirs: list[float], higher: bool = False) -> list[str]:
    ratios = np.divide(ours, theirs) if higher else np.divide(theirs, ours)
    return [measure, spread(ours), f"{other}: {spread(theirs)}", spread(ratios.tolist(), 2)]


@dataclass
class Run:
    source: Collection
    queries: Iterator[Query]
    work: Path
    device: str
    release: Path | None

    def take(self, count: int) -> list[Query]:
        taken = list(islice(self.queries, count))
        if len(taken) < count:
            raise SystemExit("The collection has too few captions: about 4,000 are needed.")
        return taken

    def build(self, regions: int, embeddings: bool = True) -> Path:
        """A collection from an earlier run is used again."""
        directory = self.work / f"{regions}{'' if embeddings else '-without-embeddings'}"
        say(f"Making {regions:,} regions")
        synthetic.grow(self.source, directory, regions, embeddings)
        with Collection(directory) as collection, collection.writer("benchmark") as writer:
            refresh_index(writer, self.device)
        return directory

    def median(self, server: clients.Server, count: int = 60) -> float:
        return float(np.median(clients.latencies(server, self.take(count + 5))[5:]))

    def median_when_seen(self, server: clients.Server) -> float:
        asked = [each | more for each in self.take(30) for more in ({}, {"offset": 10})]
        return float(np.median(clients.latencies(server, asked)[1::2]))

    @property
    def release_environment(self) -> dict[str, str]:
        return os.environ | {"PYTHONPATH": str(self.release), "PYTHONSAFEPATH": "1"}

    def command_seconds(self, directory: Path, environment: dict[str, str] | None = None) -> float:
        (query,), started = self.take(1), time.perf_counter()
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
        subprocess.run(command, check=True, capture_output=True, env=environment)
        return time.perf_counter() - started


def small(run: Run) -> list[list[str]]:
    directory, earlier = run.build(20_000), run.build(20_000, embeddings=False)
    with ExitStack() as stack:
        servers = [stack.enter_context(clients.running(directory, plain, run.device)) for plain in (False, True)]
        if run.release:
            servers.append(stack.enter_context(clients.running(earlier, False, run.device, run.release_environment)))
        times = _alternating(
            *(partial(run.median, server, 40) for server in servers), partial(run.median_when_seen, servers[0])
        )
    rows = [
        _row("A new caption, 20,000 regions, ms", times[0], *other)
        for other in zip(("plain", "release"), times[1:-1], strict=False)
    ]
    rows.append(_row("The next page of a caption just seen, ms", times[-1], "a new caption", times[0]))
    if run.release:
        seconds = _alternating(
            partial(run.command_seconds, directory), partial(run.command_seconds, earlier, run.release_environment)
        )
        rows.append(_row("`wordpatch search`, start to end, seconds", seconds[0], "release", seconds[1]))
    return rows


def large(run: Run, directory: Path, size: str) -> list[list[str]]:
    with clients.running(directory, device=run.device) as ours, clients.running(directory, True, run.device) as plain:
        times = _alternating(partial(run.median, ours), partial(run.median, plain, 10))
        rates = _alternating(
            lambda: clients.throughput(ours, run.take(480)), lambda: clients.throughput(plain, run.take(16))
        )
        memories = [server.process.memory_info() for server in (ours, plain)]
    own = [[(memory.rss - getattr(memory, "shared", 0)) / 1e6] for memory in memories]
    return [
        _row(f"A new caption, {size}, ms", times[0], "plain", times[1]),
        _row(f"Queries a second, 16 clients, {size}", rates[0], "plain", rates[1], higher=True),
        _row(f"Server memory that is not file cache, {size}, MB", own[0], "plain", own[1]),
        _row("Seconds until ready", [ours.start_seconds], "plain", [plain.start_seconds]),
    ]


def overlap(run: Run, directory: Path, instances: Path, milvus: str | None) -> None:
    """The share of the top ten that scoring every region gives, which the served search gives too."""
    photos, by_suite = (
        [photo for photo in run.source.photos() if split_of(photo.identity) != "train"],
        defaultdict(list),
    )
    captions = [(photo.id, text) for photo in photos for text in run.source.captions(photo)]
    for query in suite_queries(true_boxes(read_instances(instances, run.source).among(photos)), captions):
        by_suite[query.suite].append(query.mention)
    asked = {suite: Random(0).sample(each, min(len(each), _QUERIES_PER_SUITE)) for suite, each in by_suite.items()}

    def top_tens(exact: bool) -> dict[str, list[set[int]]]:
        with Engine(directory, run.device) as engine:
            return {
                suite: [
                    {hit.id for hit in engine.search(each.caption, span=each.span, exact=exact).patches}
                    for each in mentions
                ]
                for suite, mentions in asked.items()
            }

    def row(name: str) -> list[str]:
        served = top_tens(exact=False)
        shares = [
            np.mean([len(a & b) / len(b) for a, b in zip(served[suite], truth[suite], strict=True)]) for suite in asked
        ]
        return [name, *(f"{share:.3f}" for share in shares), _self_found(directory, run.device)]

    truth = top_tens(exact=True)
    rows = [row("FAISS")]
    if milvus:
        switch_backend(directory, milvus, run.device)
        rows.append(row("Milvus"))
        switch_backend(directory, None, run.device)
    table(("Back end", *asked, "Regions that find themselves"), rows)


def _self_found(directory: Path, device: str, count: int = 100) -> str:
    with Engine(directory, device) as engine:
        patches = engine.collection.patches(Random(0).sample(range(engine.collection.counts().regions), count))
        first = [
            engine.similar_to_region(engine.collection.regions(p.photo), p.id - p.photo.id).patches[0] for p in patches
        ]
    return f"{sum(hit.id == patch.id for hit, patch in zip(first, patches, strict=True))} of {count}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("collection", type=Path)
    parser.add_argument("instances", type=Path)
    parser.add_argument("--release", type=Path)
    parser.add_argument("--milvus", metavar="URI", help="Measure the overlap on this Milvus too.")
    parser.add_argument("--device", choices=("cpu", "cuda"), default="cpu")
    parser.add_argument("--largest", type=int, default=1_000_000, help="Regions in the large collection.")
    parser.add_argument("--work", type=Path, default=Path("build/speed"), help="Keeps the synthetic collections.")
    parser.add_argument(
        "--parts", nargs="+", choices=("small", "large", "overlap"), default=["small", "large", "overlap"]
    )
    given = parser.parse_args()
    with Collection(given.collection) as source:
        run = Run(source, distinct_queries(source), given.work, given.device, given.release and given.release.resolve())
        rows = small(run) if "small" in given.parts else []
        if "large" in given.parts:
            rows += large(run, run.build(given.largest), f"{given.largest:,} regions")
        print(f"{hardware(given.device)}. Medians of {ROUNDS} rounds, with the lowest and the highest.\n")
        if rows:
            table(("Measure", "wordpatch", "Beside it", "Times better"), rows)
        if "overlap" in given.parts:
            overlap(run, run.build(given.largest), given.instances, given.milvus)


if __name__ == "__main__":
    main()
