"""Many clients, while photos come and go and the probe is swapped. Exits 1 on a 5xx, a removed patch or growing memory.

    python -m benchmarks.soak COLLECTION [--clients 32] [--seconds 300]

It works on a copy. COLLECTION must have a detector, its photos, captions and a probe.
"""

import argparse
import json
import os
import secrets
import tempfile
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from itertools import cycle, islice
from pathlib import Path

import httpx
import numpy as np

from benchmarks import clients
from benchmarks.reporting import table
from benchmarks.speed.queries import distinct_queries
from probe.published import load_published
from store import Collection
from store.index import publish
from store.maintenance.backup import backup

_MAX_GROWTH = 1.05


class Soak:
    def __init__(self, collection: Collection, server: clients.Server, key: str, seconds: float) -> None:
        self.collection, self.server, self.stop = collection, server, time.monotonic() + seconds
        self.api = httpx.Client(
            base_url=f"http://127.0.0.1:{server.port}", headers={"X-API-Key": key}, timeout=120, trust_env=False
        )
        self.queries = list(islice(distinct_queries(collection), 4000))
        self.removed_at: dict[int, float] = {}
        self.wanted = self.queries[0]  # Its best photo is the next to be removed, so everyone keeps asking for it.

    def search(self, first: int) -> Counter[str]:
        counts = Counter[str]()
        with self.server.connect() as connection:
            for number, query in enumerate(cycle(self.queries[first:])):
                if (sent := time.monotonic()) > self.stop:
                    break
                status, body = clients.post(connection, query if number % 4 else self.wanted)
                counts["Searches answered" if status == 200 else f"Status {status}"] += 1
                patches = json.loads(body).get("patches", ())
                counts["Removed patches returned"] += sum(self.removed_at.get(p["id"], sent) < sent for p in patches)
        return counts

    def change_photos(self) -> Counter[str]:
        counts = Counter[str]()
        while time.monotonic() < self.stop:
            best = self.api.post("/v1/search", json=self.wanted).raise_for_status().json()["patches"][0]
            photo, content = self.collection.patch(best["id"]).photo, self.api.get(best["photo_url"]).content
            self.api.delete(f"/v1/photos/{photo.root}/{photo.path}").raise_for_status()
            self.removed_at |= dict.fromkeys(photo.patch_ids, time.monotonic())
            self.api.post("/v1/photos", files={"photo": (f"{best['id']}.jpg", content)}).raise_for_status()
            counts.update(["Photos removed", "Photos added"])
        return counts

    def swap_probes(self, pause: float) -> Counter[str]:
        """From this process, as `train` would: a new probe each time, with a whole new index."""
        counts, probe = Counter[str](), load_published(self.collection)
        while time.monotonic() + 2 * pause < self.stop:
            time.sleep(pause)
            probe.card = replace(probe.card, seed=probe.card.seed + 1)
            with self.collection.writer("soak", wait=120) as writer:
                publish(writer, probe)
            counts["Probes published"] += 1
        return counts


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("collection", type=Path)
    parser.add_argument("--clients", type=int, default=32)
    parser.add_argument("--seconds", type=float, default=300)
    arguments, key = parser.parse_args(), secrets.token_hex()
    with tempfile.TemporaryDirectory() as work:
        with Collection(arguments.collection) as original:
            backup(original, Path(work))
        env = os.environ | {"WORDPATCH_WRITE_KEY": key, "WORDPATCH_WRITER_WAIT": "110"}
        with Collection(work) as collection, clients.running(Path(work), env=env) as server:
            soak, memory = Soak(collection, server, key, arguments.seconds), []
            with ThreadPoolExecutor(arguments.clients + 2) as pool:
                tasks = [
                    pool.submit(soak.search, 100 * number % len(soak.queries)) for number in range(arguments.clients)
                ]
                tasks += [pool.submit(soak.change_photos), pool.submit(soak.swap_probes, arguments.seconds / 15)]
                while time.monotonic() < soak.stop:
                    memory.append(server.megabytes())
                    time.sleep(0.5)
    counts = Counter[str]()
    for task in tasks:
        counts.update(task.result())
    fifths = [float(np.median(part)) for part in np.array_split(memory, 5)]
    errors = sum(count for name, count in counts.items() if name.startswith("Status 5"))
    rows = [
        *counts.items(),
        ("Answers with a 5xx status", errors),
        ("Server MB, by fifth of the run", ", ".join(f"{mb:.0f}" for mb in fifths)),
    ]
    table((f"{arguments.clients} clients for {arguments.seconds:.0f} s", ""), rows)
    # The first upload loads the detector, so memory is judged from the middle of the run on.
    raise SystemExit(bool(errors or counts["Removed patches returned"] or fifths[-1] > _MAX_GROWTH * fifths[2]))


if __name__ == "__main__":
    main()
