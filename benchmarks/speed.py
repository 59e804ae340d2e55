"""Speed against the plain pipeline, in one run.

    python -m benchmarks.speed COLLECTION [--device cuda]

COLLECTION is indexed with the default detector and has captions. It needs about 8 GB of memory and 4 GB of disk.
"""

import argparse
import json
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import islice
from pathlib import Path

import numpy as np

from benchmarks import clients, growing, search_stage, stages
from benchmarks.clients import Query
from benchmarks.plain import PlainDetector, PlainSearch
from benchmarks.reporting import hardware, say, spread, table
from indexer import DetectorOptions, detect_sources, index_folder, load_detector
from probe import QueryEncoder, load_published, locate
from probe.data.pairs import label_names
from probe.data.splits import split_of
from store import Collection

ROUNDS = 3
HEADERS = ("Measure", "wordpatch", "Plain", "Result", "Target")


def distinct_queries(collection: Collection) -> Iterator[Query]:
    """One for each caption, those of test photos first, so that no cache could answer."""
    names, used = label_names(collection), set()
    for photo in sorted(collection.photos(), key=lambda photo: split_of(photo.identity) != "test"):
        for number, caption in enumerate(collection.captions(photo)):
            if caption not in used and (mentions := list(names.find(caption))):
                used.add(caption)
                yield {"caption": caption, "word": mentions[number % len(mentions)][0].word}


def _versus(measure: str, ours: list[float], plain: list[float], target: str, higher: bool = False) -> list[str]:
    ratios = np.divide(ours, plain) if higher else np.divide(plain, ours)
    return [measure, spread(ours), spread(plain), f"{spread(ratios.tolist())} times", target]


def _alternating(*measures: Callable[[], float]) -> list[list[float]]:
    """Round by round, so that a slow minute of the machine hits both sides."""
    return np.array([[measure() for measure in measures] for _ in range(ROUNDS)]).T.tolist()


@dataclass
class Run:
    source: Collection
    queries: Iterator[Query]
    work: Path
    device: str

    def take(self, count: int) -> list[Query]:
        taken = list(islice(self.queries, count))
        if len(taken) < count:
            raise SystemExit("The collection has too few captions: about 8,000 are needed.")
        return taken

    def build(self, regions: int) -> tuple[Path, dict[str, float]]:
        say(f"Making {regions:,} regions")
        directory = self.work / str(regions)
        growing.grow(self.source, directory, regions)
        command = [sys.executable, "-m", "benchmarks.growing", "build", str(directory), self.device]
        return directory, json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)

    def median(self, server: clients.Server, count: int = 60) -> float:
        return float(np.median(clients.latencies(server, self.take(count + 5))[5:]))

    def recall(self, directory: Path) -> float:
        """Of the served answers, against the same server's exact ones."""
        with clients.running(directory, device=self.device) as server, server.connect() as connection:
            answers = [
                [
                    {
                        patch["id"]
                        for patch in json.loads(clients.post(connection, query | {"exact": exact})[1])["patches"]
                    }
                    for exact in (False, True)
                ]
                for query in self.take(100)
            ]
        return float(np.mean([len(served & exact) / len(exact) for served, exact in answers]))


def small(run: Run) -> tuple[list[list[str]], float]:
    """Also returns the server's memory, which at this size is nearly all models."""
    directory, _ = run.build(20_000)
    plain = PlainSearch(directory, run.device)

    def without_http() -> float:
        return float(np.median([stages.milliseconds(partial(plain.search, **query)) for query in run.take(30)][5:]))

    with clients.running(directory, device=run.device) as server:
        times = _alternating(partial(run.median, server), without_http)
        models = server.megabytes() - 20_000 * 2 * _index_width(run.source) / 1e6
    return [_versus("Median ms, 20,000 regions (plain without HTTP)", times[0], times[1], "2")], models


def _index_width(source: Collection) -> int:
    return int(load_published(source).sample_queries.shape[1])


def medium(run: Run) -> list[list[str]]:
    directory, _ = run.build(90_000)
    with clients.running(directory, device=run.device) as ours, clients.running(directory, True, run.device) as plain:
        times = _alternating(partial(run.median, ours), partial(run.median, plain, 25))
    return [_versus(f"Median ms, 90,000 regions (recall@10 {run.recall(directory):.3f})", times[0], times[1], "3")]


def large(run: Run, regions: int, models: float, plot: Path) -> list[list[str]]:
    (tenth, tenth_build), (whole, build) = run.build(regions // 10), run.build(regions)
    with (
        clients.running(tenth, device=run.device) as smaller,
        clients.running(whole, device=run.device) as ours,
        clients.running(whole, True, run.device) as plain,
    ):
        times = _alternating(partial(run.median, ours), partial(run.median, plain, 15), partial(run.median, smaller))
        rates = _alternating(
            lambda: clients.throughput(ours, run.take(960)), lambda: clients.throughput(plain, run.take(32))
        )
        memory, starts = (
            [server.megabytes() - models for server in (ours, plain)],
            (ours.start_seconds, plain.start_seconds),
        )
    say("The search stage")
    with Collection(whole) as collection:
        mentions = [locate(**query) for query in run.take(300)]
        curves = search_stage.measure(
            collection, QueryEncoder(load_published(collection), run.device).encode(mentions).vectors, run.device
        )
    search_stage.plot(curves, f"The search stage, {regions:,} regions", plot)
    mine, theirs = curves.default, curves.usearch_at(curves.default.recall)
    stages.report(whole, run.take(200), run.device)
    growth = f"{regions // 10:,} to {regions:,} regions"
    return [
        _versus(f"Median ms, {regions:,} regions (recall@10 {run.recall(whole):.3f})", times[0], times[1], "10"),
        _versus(f"Queries a second, 16 clients, {regions:,} regions", rates[0], rates[1], "20", higher=True),
        ["Server MB beyond the models", f"{memory[0]:.0f}", f"{memory[1]:.0f}", "", "under 500"],
        ["Seconds until ready", f"{starts[0]:.1f}", f"{starts[1]:.1f}", "", ""],
        [
            "Search stage alone, ms",
            f"{mine.milliseconds:.2f} at recall {mine.recall:.3f}",
            f"usearch: {theirs.milliseconds:.2f} at {theirs.recall:.3f}, built in {curves.usearch_build_seconds:.0f} s",
            f"{theirs.milliseconds / mine.milliseconds:.1f} times",
            "1",
        ],
        [
            f"Latency, {growth}",
            f"{np.median(times[2]):.1f} to {np.median(times[0]):.1f} ms",
            "",
            f"{spread(np.divide(times[0], times[2]).tolist(), 2)} times",
            "under 2",
        ],
        [
            f"Build time, {growth}",
            f"{tenth_build['seconds']:.0f} to {build['seconds']:.0f} s",
            "",
            f"{build['seconds'] / tenth_build['seconds']:.1f} times",
            "near 10",
        ],
        [
            f"Build memory, {growth}",
            f"{tenth_build['megabytes']:.0f} to {build['megabytes']:.0f} MB",
            "",
            "",
            "bounded",
        ],
    ]


def indexing(run: Run) -> list[list[str]]:
    say("Indexing")
    folder = run.work / "photos"
    folder.mkdir()
    for photo in islice(run.source.photos(), 256 if run.device == "cuda" else 12):
        file = run.source.photo_file(photo)
        (folder / f"{photo.id}{file.suffix}").symlink_to(file)
    files, plain = sorted(folder.iterdir()), PlainDetector(run.device)
    detectors = [load_detector(DetectorOptions(precision=precision), run.device) for precision in ("auto", "float32")]
    with (
        Collection.create(run.work / "indexed", detectors[0].space) as collection,
        collection.writer("benchmark") as writer,
    ):
        works = [partial(index_folder, writer, folder, partial(detect_sources, d), redo=True) for d in detectors]

        def per_photo(work: Callable[[], object]) -> float:
            time.sleep(0.3)  # Lets the other side's threads stop spinning.
            return stages.milliseconds(work) / len(files)

        times = _alternating(*(partial(per_photo, work) for work in (*works, partial(plain.index, files))))
    return [
        _versus("Indexing, ms a photo", times[0], times[2], "2.5"),
        _versus("The same with `--precision float32`", times[1], times[2], "1"),
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("collection", type=Path)
    parser.add_argument("--device", choices=("cpu", "cuda"), default="cpu")
    parser.add_argument("--largest", type=int, default=1_000_000, help="Regions in the large collection.")
    parser.add_argument("--plot", type=Path, default=Path("recall-speed.png"))
    arguments = parser.parse_args()
    with Collection(arguments.collection) as source, tempfile.TemporaryDirectory() as work:
        run = Run(source, distinct_queries(source), Path(work), arguments.device)
        rows, models = small(run)
        rows += medium(run) + large(run, arguments.largest, models, arguments.plot) + indexing(run)
    print(f"{hardware(arguments.device)}. Medians of {ROUNDS} rounds, with the lowest and the highest.\n")
    table(HEADERS, rows)


if __name__ == "__main__":
    main()
