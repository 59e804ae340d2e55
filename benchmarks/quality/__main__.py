"""Search quality on the photos that the shipped probe never saw.

    python -m benchmarks.quality COLLECTION instances.json [--parts script languages ...]

COLLECTION holds COCO photos with their captions, indexed with the defaults.
"""

import argparse
from pathlib import Path

from benchmarks.quality import certainty, context
from benchmarks.quality.bench import held_out
from store import Collection

PARTS = {
    "script": context.against_the_script,
    "pairs": context.pairs,
    "languages": context.languages,
    "calibration": certainty.calibration,
    "marks": certainty.marks,
    "regions": context.regions,
    "tuning": context.cost_of_tuning,
    "detectors": context.other_detectors,
    "unseen": context.unseen_names,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("collection", type=Path)
    parser.add_argument("instances", type=Path)
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=list(PARTS))
    arguments = parser.parse_args()
    with Collection(arguments.collection) as source, held_out(source, arguments.instances) as bench:
        counts = bench.engine.collection.counts()
        print(f"{counts.photos:,} photos with {counts.regions:,} regions.\n")
        for part in arguments.parts:
            PARTS[part](bench)


if __name__ == "__main__":
    main()
