"""Collections of any size, made from a real one.

python -m benchmarks.growing build COLLECTION DEVICE    publishes the shipped probe; prints time and memory
"""

import json
import sys
import threading
import time
from collections import defaultdict
from dataclasses import replace
from pathlib import Path

import numpy as np
import psutil

from probe import load_published
from store import Collection, Photo
from store.index import publish

_PHOTOS_PER_COMMIT = 500


def grow(source: Collection, destination: Path, regions: int) -> None:
    """The real photos first. After them, copies in which each feature is mixed, by a random share of up to
    a half, with that of a random region of the same label."""
    real = list(source.scan())
    features = np.concatenate([found.features for _, found in real])
    rows_of = defaultdict(list)
    for row, label in enumerate(label for photo, _ in real for label in photo.labels):
        rows_of[label].append(row)
    rng = np.random.default_rng(0)
    with Collection.create(destination, source.space) as grown, grown.writer("benchmark") as writer:
        number, total, batch = grown.counts().photos, grown.counts().regions, []
        while total < regions:
            photo, found = real[number % len(real)]
            if number >= len(real):
                partners = [rows_of[label][rng.integers(len(rows_of[label]))] for label in found.labels]
                share = rng.uniform(0, 0.5, (len(found), 1)).astype(np.float32)
                found = replace(found, features=(1 - share) * found.features + share * features[partners])
            batch.append((Photo("grown", f"{number}.jpg", photo.width, photo.height), found))
            number, total = number + 1, total + len(found)
            if len(batch) == _PHOTOS_PER_COMMIT or total >= regions:
                writer.put(batch)
                batch = []


def _measure_build(directory: Path, device: str) -> None:
    process, peak, done = psutil.Process(), [0], threading.Event()

    def watch() -> None:
        while not done.wait(0.05):  # Without mapped files: LMDB's pages are the system's cache.
            memory = process.memory_info()
            peak[0] = max(peak[0], memory.rss - getattr(memory, "shared", 0))

    threading.Thread(target=watch, daemon=True).start()
    with Collection(directory) as collection, collection.writer("benchmark") as writer:
        probe, started = load_published(collection), time.perf_counter()
        publish(writer, probe, device)
    done.set()
    print(json.dumps({"seconds": time.perf_counter() - started, "megabytes": peak[0] / 1e6}))


if __name__ == "__main__":
    _measure_build(Path(sys.argv[2]), sys.argv[3])
