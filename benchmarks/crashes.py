"""Kill writers at random moments, and fill their disk. Exits 1 if anything committed is lost or left unsound.

    python -m benchmarks.crashes [--kills 50] [--small-disk FOLDER]

The real commands run with tiny models, in forks of a process that has already imported them, so that each kill
falls in the work and not in Python's start. FOLDER is an empty file system of a few megabytes, such as a tmpfs.
"""

import argparse
import json
import multiprocessing
import os
import random
import shutil
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from benchmarks.reporting import table
from store import Collection
from store.index import LiveIndex
from store.verify import verify
from tests import tiny

PHOTOS = 60
_PRELOADED = [
    "service.cli",
    "service.operations.indexing",
    "service.operations.training",
    "service.operations.maintenance",
    "indexer.detectors.owlvit",
]
_PRELOADED += [
    "probe.recipes.default.learning",
    "probe.encoders.onnx_network",
    "transformers.models.bert.modeling_bert",
]


def _command(arguments: Sequence[str], log: Path) -> None:
    from indexer import folder
    from service import cli

    folder.SECONDS_PER_COMMIT = 0.02  # Tiny photos are quick; this keeps many commits in a run.
    with log.open("w") as sys.stdout:
        sys.stderr, sys.argv = sys.stdout, ["wordpatch", *arguments]
        cli.main()


class Trial:
    def __init__(self, work: Path, collection: Path) -> None:
        self.collection, self.log = collection, work / "log"
        self._context = multiprocessing.get_context("forkserver")
        self._context.set_forkserver_preload(_PRELOADED)
        photos, names, captions = work / "photos", work / "names.txt", work / "metadata.jsonl"
        paths = [f"{'ab'[seed % 2]}/{seed}.png" for seed in range(PHOTOS)]
        for seed, path in enumerate(paths):
            tiny.draw_photo(photos / path, seed)
        names.write_text("\n".join(tiny.THINGS))
        captions.write_text(
            "\n".join(json.dumps({"file_name": path, "text": " and ".join(tiny.THINGS)}) for path in paths)
        )
        detector = ["--weights", tiny.save_owlvit(work / "owlvit"), "--vocabulary", names]
        self.commands = {
            "index": ["index", photos, *detector, "--captions", captions],
            "train": ["train", "--encoder", tiny.save_bert(work / "bert"), "--force"],
            "remove": ["remove", "a"],
        }

    def run(self, name: str, kill_after: float | None = None) -> int | None:
        arguments = [*map(str, self.commands[name]), "-c", str(self.collection)]
        process = self._context.Process(target=_command, args=(arguments, self.log))
        process.start()
        deadline = time.monotonic() + (600 if kill_after is None else kill_after)
        self.committed = self.stored()
        while process.is_alive() and time.monotonic() < deadline:
            self.committed = self.stored()
            process.join(0.005)
        process.kill()
        process.join()
        return process.exitcode

    def stored(self) -> set[str]:
        if not Collection.exists(self.collection):
            return set()
        with Collection(self.collection) as collection:
            return {path for _, _, path in collection.names()}

    def require_sound(self, name: str) -> None:
        """What a reader saw committed is still there, `check` passes, and search finds exactly what is stored."""
        from probe import load_published

        kept = {path for path in self.committed if name != "remove" or path.startswith("b/")}
        assert kept <= self.stored(), f"{name} lost photos"
        with Collection(self.collection) as collection, collection.writer("check") as writer:
            assert (findings := verify(writer)).ok, findings
            if publication := collection.manifest.publication:
                probe = load_published(collection)
                (hits,) = LiveIndex(collection, probe, publication.index, "cpu").search(
                    probe.sample_queries[:1], 10_000
                )
                assert sorted(hits.ids) == [patch for photo in collection.photos() for patch in photo.patch_ids]

    def require_finished(self, name: str) -> None:
        done_already = name == "remove" and len(self.stored()) == PHOTOS // 2
        assert self.run(name) == (1 if done_already else 0), self.log.read_text()
        self.require_sound(name)
        assert len(self.stored()) == (PHOTOS // 2 if name == "remove" else PHOTOS)


def kill_writers(trial: Trial, kills: int, seed: int = 0) -> Counter[str]:
    """Only kills that reached a living process count."""
    rng, seconds, killed = random.Random(seed), {}, Counter[str]()
    for name in [*trial.commands] * 2:  # The second pass times them without first-use costs.
        started = time.monotonic()
        assert trial.run(name) == 0, trial.log.read_text()
        seconds[name] = time.monotonic() - started
    while killed.total() < kills:
        for name in trial.commands:
            if killed.total() < kills and trial.run(name, rng.uniform(0, seconds[name])) != 0:
                killed[name] += 1
                trial.require_sound(name)
            trial.require_finished(name)
    return killed


def fill_disk(trial: Trial, disk: Path) -> Counter[str]:
    """Give each command ever more room, until it succeeds."""
    trial.collection, ballast, refused = disk / "collection", disk / "ballast", Counter[str]()
    for name in [*trial.commands, "index"]:
        for room in (4096 * 3**step for step in range(12)):
            with suppress(OSError):
                ballast.write_bytes(bytes(max(shutil.disk_usage(disk).free - room, 0)))
            code = trial.run(name)
            ballast.unlink()
            if code == 0 or "Nothing was removed" in trial.log.read_text():
                break
            assert code == 1 and "Error:" in trial.log.read_text(), (code, trial.log.read_text())
            refused[name] += 1
            if Collection.exists(trial.collection):
                trial.require_sound(name)
        trial.require_finished(name)
    shutil.rmtree(trial.collection)
    return refused


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--kills", type=int, default=50)
    parser.add_argument("--small-disk", type=Path)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as work:
        os.environ |= {"WORDPATCH_CACHE": work, "OMP_NUM_THREADS": "1"}
        trial = Trial(Path(work), Path(work, "collection"))
        counts = {"Kills": kill_writers(trial, arguments.kills)}
        if arguments.small_disk:
            counts["Writes refused by a full disk"] = fill_disk(trial, arguments.small_disk)
    table(
        ("Survived", *trial.commands),
        [[what, *(found[name] for name in trial.commands)] for what, found in counts.items()],
    )


if __name__ == "__main__":
    main()
