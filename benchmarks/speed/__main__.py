"""Search speed against the plain pipeline and an earlier release, in alternating rounds.

    python -m benchmarks.speed COLLECTION CHECKOUT [--milvus URI] [--device cuda]

CHECKOUT is a clone at the release to compare with, f258cb1. COLLECTION holds COCO photos with their captions, as that
release indexes them by default. The run needs about 10 GB of memory and 10 GB of disk.
"""

import argparse
from pathlib import Path

from benchmarks.reporting import hardware
from benchmarks.speed import building, timing
from benchmarks.speed.indexing import indexing
from benchmarks.speed.marks import sampling_errors
from benchmarks.speed.overlap import overlap
from benchmarks.speed.queries import Queries
from store import Collection

PARTS = ("small", "large", "overlap", "indexing")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("collection", type=Path)
    parser.add_argument("release", type=Path)
    parser.add_argument("--milvus", metavar="URI", help="Measure the overlap on this Milvus too.")
    parser.add_argument("--device", choices=("cpu", "cuda"), default="cpu")
    parser.add_argument("--largest", type=int, default=1_000_000, help="Regions in the large collection.")
    parser.add_argument("--queries", type=int, default=30, help="Of each kind, for the overlap.")
    parser.add_argument("--work", type=Path, default=Path("build/speed"), help="Keeps the synthetic collections.")
    parser.add_argument("--parts", nargs="*", choices=PARTS, default=list(PARTS), help="With none, it only builds.")
    given = parser.parse_args()
    release, sides = given.release.resolve(), []
    with Collection(given.collection) as source:
        queries, again = Queries(source), Queries(source)
        for regions, concepts in ((20_000, {}), (given.largest, queries.concepts)):
            ours = building.built(source, given.work / f"{regions}-today", regions, concepts, given.device)
            earlier = building.built_by_release(source, given.work / str(regions), regions, release)
            sides.append(timing.Sides(ours, earlier, release, given.device))
    print(f"{hardware(given.device)}. Medians of {timing.ROUNDS} rounds, with the lowest and the highest.\n")
    if "small" in given.parts:
        timing.small(sides[0], queries, "20,000 regions")
    if "large" in given.parts:
        timing.large(sides[1], queries, f"{given.largest:,} regions")
    if "overlap" in given.parts:
        overlap(sides[1].ours, again, given.queries, given.device, given.milvus)
        sampling_errors(sides[1].ours, list(queries.concepts.values()), given.device)
    if "indexing" in given.parts:
        with Collection(given.collection) as source:
            indexing(source, release, given.device)


if __name__ == "__main__":
    main()
