"""Search quality on the photos that the shipped probe never saw.

    python -m benchmarks.quality COLLECTION instances.json [--parts script languages ...]

COLLECTION holds COCO photos with their captions, indexed with the defaults. vcoco.jsonl and expressions.jsonl lie
beside instances.json.
"""

import argparse
from collections.abc import Callable
from functools import partial
from pathlib import Path

from benchmarks.quality import certainty, context, meaning
from benchmarks.quality.bench import Bench, held_out
from benchmarks.quality.tuning import cost_of_tuning
from store import Collection

PARTS: dict[str, Callable[[Bench], None]] = {
    "script": context.against_the_script,
    "meaning": meaning.obeyed,
    "expressions": meaning.expressions,
    "pairs": context.pairs,
    "languages": context.languages,
    "calibration": certainty.calibration,
    "marks": certainty.marks,
    "regions": context.regions,
    "tuning": cost_of_tuning,
    "detectors": context.other_detectors,
    "unseen": context.unseen_names,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("collection", type=Path)
    parser.add_argument("instances", type=Path)
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=list(PARTS))
    parser.add_argument("--float32", type=Path, help="For `tuning`: the same, indexed with --precision float32.")
    arguments = parser.parse_args()
    parts = PARTS | {"tuning": partial(cost_of_tuning, float32=arguments.float32)}
    with Collection(arguments.collection) as source, held_out(source, arguments.instances) as bench:
        counts = bench.engine.collection.counts()
        print(f"{counts.photos:,} photos with {counts.regions:,} regions.\n")
        for part in arguments.parts:
            parts[part](bench)


if __name__ == "__main__":
    main()
