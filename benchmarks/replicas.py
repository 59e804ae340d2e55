"""Do two API replicas on Milvus return the embedded index's top 10, through an update and a Milvus restart?

    WORDPATCH_TEST_MILVUS=PATH/TO/milvus-lite python -m benchmarks.replicas COLLECTION

One replica reads the primary's folder, the other a mirror of it. The collection itself is only copied.
"""

import json
import subprocess
import sys
import tempfile
from contextlib import ExitStack
from itertools import islice
from pathlib import Path
from typing import Annotated, Any

import httpx
import numpy as np
import typer

from probe.text.naming import Names
from service.operations.backend import switch_backend
from service.operations.publishing import refresh_index
from service.search.queries import SearchQuery
from store import Collection, Photo, Regions
from store.maintenance.backup import backup
from tests.backends.milvus_process import MilvusProcess, eventually
from wordpatch import Engine

TARGET = 0.95
PATIENCE = 1800


def pick_queries(collection: Collection, count: int) -> list[dict[str, Any]]:
    """From each photo's first caption, the first word that names one of its regions."""
    found = (
        {"caption": caption, "span": mention.span}
        for photo in collection.photos()
        for caption in collection.captions(photo)[:1]
        for mention, _ in islice(Names(photo.labels).find(caption), 1)
    )
    return list(islice(found, count))


def change(directory: Path, add: list[tuple[Photo, Regions]], remove: list[tuple[str, str]]) -> None:
    with Collection(directory) as collection, collection.writer("benchmark") as writer:
        writer.remove(remove)
        writer.put(add)
        refresh_index(writer)


def start(running: ExitStack, log: Path, *arguments: object) -> str:
    """Run a command until the end of the benchmark, and return the first line that it logs."""
    command = [sys.executable, "-m", "service", *map(str, arguments)]
    process = running.enter_context(subprocess.Popen(command, stderr=running.enter_context(log.open("w"))))
    running.callback(process.terminate)
    eventually(lambda: "\n" in log.read_text(), PATIENCE)
    return log.read_text().splitlines()[0]


def start_replicas(running: ExitStack, primary: Path, mirror: Path) -> dict[str, httpx.Client]:
    feed = start(running, primary.with_name("feed.log"), "mirror", "serve", "-c", primary, "--port", 0)
    start(running, primary.with_name("follow.log"), "mirror", "follow", json.loads(feed)["url"], "-c", mirror)
    clients = {}
    for folder in (primary, mirror):
        url = json.loads(start(running, folder.with_suffix(".log"), "serve", "-c", folder, "--port", 0))["url"]
        clients[folder.name] = running.enter_context(httpx.Client(base_url=url, timeout=PATIENCE, trust_env=False))
    return clients


def overlaps(replicas: dict[str, httpx.Client], embedded: Engine, queries: list[dict[str, Any]]) -> dict[str, float]:
    """With the embedded index's answers, and with those of an exact scan."""
    truths = {}
    for name, exact in (("embedded", False), ("exact", True)):
        results = embedded.search_many([SearchQuery(**query, exact=exact) for query in queries])
        truths[name] = [[patch.id for patch in result.patches] for result in results]
    figures = {}
    for replica, client in replicas.items():
        eventually(lambda client=client: client.get("/readyz").status_code == 200, PATIENCE)
        assert client.get("/v1/info").json()["index"]["backend"] == "milvus"
        results = client.post("/v1/search/batch", json={"queries": queries}).raise_for_status().json()["results"]
        found = [[patch["id"] for patch in result["patches"]] for result in results]
        for name, truth in truths.items():
            shares = [np.isin(*pair).mean() for pair in zip(truth, found, strict=True)]
            figures[f"{replica} with {name}"] = round(float(np.mean(shares)), 4)
    return figures


def publication(directory: Path) -> Any:
    return json.loads((directory / "manifest.json").read_text())["publication"]


def main(collection: Path, queries: Annotated[int, typer.Option(min=1, max=256)] = 200) -> None:
    if not MilvusProcess.program():
        sys.exit("Set WORDPATCH_TEST_MILVUS to the path of milvus-lite.")
    with ExitStack() as running:
        scratch = Path(running.enter_context(tempfile.TemporaryDirectory()))
        local, primary, mirror = (scratch / name for name in ("embedded", "primary", "mirror"))
        with Collection(collection) as given:
            asked, counts = pick_queries(given, queries), given.counts()
            arriving = [(photo, given.regions(photo)) for photo in islice(given.photos(), 5, None, 10)]
            backup(given, local)
        switch_backend(local, None)
        change(local, [], [(photo.root, photo.path) for photo, _ in arriving])
        embedded = running.enter_context(Engine(local))
        backup(embedded.collection, primary)
        milvus = running.enter_context(MilvusProcess(MilvusProcess.program(), scratch / "milvus"))
        milvus.start()
        switch_backend(primary, milvus.uri)
        replicas = start_replicas(running, primary, mirror)
        stages = {"switched": overlaps(replicas, embedded, asked)}

        best = [result.patches[0] for result in embedded.search_many([SearchQuery(**query) for query in asked])]
        leaving = sorted({(patch.root, patch.image) for patch in best})
        for folder in (local, primary):
            change(folder, arriving, leaving)
        eventually(lambda: publication(mirror) == publication(primary), PATIENCE)
        stages["updated"] = overlaps(replicas, embedded, asked)

        milvus.kill()
        answers = [(client.post("/v1/search", json=asked[0]), client.get("/readyz")) for client in replicas.values()]
        while_down = [answer.status_code for pair in answers for answer in pair]
        milvus.start()
        stages["restarted"] = overlaps(replicas, embedded, asked)
        tuning = {name: publication(primary)["index"]["details"][name] for name in ("probes", "recall")}

    sizes = {"regions": counts.regions, "queries": len(asked), "added": len(arriving), "removed": len(leaving)}
    print(json.dumps({**sizes, **tuning, "overlap": stages, "statuses while down": while_down}, indent=2))
    if min(min(figures.values()) for figures in stages.values()) < TARGET or set(while_down) != {503}:
        sys.exit(f"Missed: every overlap must be {TARGET} or more, and every status while down 503.")


if __name__ == "__main__":
    typer.run(main)
