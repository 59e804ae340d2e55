"""Kill writers at random moments, and fill their disk. Exits 1 if anything committed is lost or left unsound.

    python -m benchmarks.crashes [--kills 50] [--small-disk FOLDER]

The real commands run with tiny models, in forks of a process that has already run them once. Each kill falls
between a command's first write and its end. FOLDER is an empty file system of a few megabytes, such as a tmpfs.
"""

import argparse
import multiprocessing
import os
import random
import shutil
import signal
import sys
import tempfile
import time
from collections import Counter
from contextlib import redirect_stderr, redirect_stdout, suppress
from dataclasses import dataclass
from itertools import cycle, islice
from multiprocessing.process import BaseProcess
from pathlib import Path

from benchmarks.crashes.checks import State, outline, read_state, require_kept, require_sound
from benchmarks.crashes.steps import Step, make_steps
from benchmarks.reporting import table
from indexer import folder, upgrading
from store.lmdb.copies import note_write
from store.reader import RECORDS

_WRITTEN = ("manifest.json", "records/data.mdb", "published", "uploads")


@dataclass
class Stage:
    """A step, a copy of the collection as it was before the step, and the step's result without a kill."""

    step: Step
    before: Path
    finished: State
    seconds_writing: float = 0.0


class Trial:
    def __init__(self, work: Path) -> None:
        self.collection, self._photos, self.log = work / "collection", work / "photos", work / "log"
        self.stages = []
        for number, step in enumerate(make_steps(work, self._photos)):
            _copy(self.collection, before := work / f"before-{number}")
            _copy(step.library, self._photos)
            assert not self._run(step), self.log.read_text()
            self.stages.append(Stage(step, before, read_state(self.collection)))

    def _run(self, step: Step) -> str | int | None:
        with self.log.open("w") as log, redirect_stdout(log), redirect_stderr(log):
            try:
                step.run(self.collection)
            except SystemExit as stopped:
                return stopped.code
        return 0

    def restore(self, stage: Stage) -> None:
        _copy(stage.before, self.collection)
        note_write(self.collection / RECORDS)  # A copy would give its new photos other ids.
        _copy(stage.step.library, self._photos)

    def start(self, stage: Stage) -> BaseProcess:
        """Return once the step has begun to write."""
        untouched = self._dates()
        process = multiprocessing.get_context("fork").Process(target=lambda: sys.exit(self._run(stage.step)))
        process.start()
        while process.is_alive() and self._dates() == untouched:
            time.sleep(0.002)
        return process

    def _dates(self) -> list[int]:
        files = (self.collection / name for name in _WRITTEN)
        return [file.stat().st_mtime_ns for file in files if file.exists()]

    def finish(self, stage: Stage) -> None:
        """Run the step again. It must end as if it had never been stopped."""
        assert not self._run(stage.step), self.log.read_text()
        assert outline(read_state(self.collection)) == outline(stage.finished)
        require_sound(self.collection)


def _copy(source: Path, target: Path) -> None:
    shutil.rmtree(target, ignore_errors=True)
    if source.exists():
        shutil.copytree(source, target)


def kill_writers(trial: Trial, kills: int, seed: int = 0) -> dict[str, Counter[str]]:
    """The steps take turns. Only kills that reached a living process count."""
    rng, killed, part_way = random.Random(seed), Counter[str](), Counter[str]()
    for stage in islice(cycle(trial.stages), kills):
        trial.restore(stage)
        before = read_state(trial.collection)
        while (committed := _kill(trial, stage, rng)) is None:
            trial.restore(stage)
        now = read_state(trial.collection)
        for seen in (before, committed):
            require_kept(seen, now, stage.finished)
        require_sound(trial.collection)
        trial.finish(stage)
        require_kept(now, read_state(trial.collection), stage.finished)
        killed[stage.step.name] += 1
        part_way[stage.step.name] += outline(now) not in (outline(before), outline(stage.finished))
    return {"Kills": killed, "Of them, with the records part of the way": part_way}


def _kill(trial: Trial, stage: Stage, rng: random.Random) -> State | None:
    """What a reader saw just before the kill. None if the step ended first, as it does while it is being timed."""
    process, started = trial.start(stage), time.monotonic()
    process.join(rng.uniform(0, stage.seconds_writing) if stage.seconds_writing else None)
    seconds, committed = time.monotonic() - started, read_state(trial.collection)
    process.kill()
    process.join()
    assert process.exitcode in (0, -signal.SIGKILL), trial.log.read_text()
    if process.exitcode == 0:
        stage.seconds_writing = seconds
    return committed if process.exitcode else None


def fill_disk(trial: Trial, disk: Path) -> Counter[str]:
    """Give each step ever more room, until it succeeds."""
    trial.collection, ballast, refused = disk / "collection", disk / "ballast", Counter[str]()
    for stage in trial.stages:
        trial.restore(stage)
        for room in (4096 * 3**step for step in range(12)):
            before = read_state(trial.collection)
            with suppress(OSError):
                ballast.write_bytes(bytes(max(shutil.disk_usage(disk).free - room, 0)))
            (process := trial.start(stage)).join()
            ballast.unlink()
            require_kept(before, read_state(trial.collection), stage.finished)
            require_sound(trial.collection)
            if process.exitcode == 0:
                break
            assert process.exitcode == 1 and "Error:" in trial.log.read_text(), (
                process.exitcode,
                trial.log.read_text(),
            )
            refused[stage.step.name] += 1
        trial.finish(stage)
    shutil.rmtree(trial.collection)
    return refused


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--kills", type=int, default=50)
    parser.add_argument("--small-disk", type=Path)
    arguments = parser.parse_args()
    folder.SECONDS_PER_COMMIT = upgrading.SECONDS_PER_COMMIT = 0.01  # Tiny photos are quick; this keeps many commits.
    with tempfile.TemporaryDirectory() as work:
        os.environ["WORDPATCH_CACHE"] = work
        trial = Trial(Path(work))
        counts = kill_writers(trial, arguments.kills)
        if arguments.small_disk:
            counts["Runs stopped by a full disk"] = fill_disk(trial, arguments.small_disk)
    names = list(dict.fromkeys(stage.step.name for stage in trial.stages))
    table(("Survived", *names), [[what, *(found[name] for name in names)] for what, found in counts.items()])


if __name__ == "__main__":
    main()
