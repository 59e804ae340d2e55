"""Is a clip indexed in less time than it plays for, and which events does `find` list in it?

    python -m benchmarks.video "CLIP=a [car]" ...

The time is that of the whole command, with the loading of the models. They must have been downloaded before.
"""

import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import typer

from benchmarks.reporting import hardware, table
from store import Collection
from wordpatch import find


def measured(clip: Path, caption: str) -> list[object]:
    with tempfile.TemporaryDirectory() as folder:
        started, before = time.perf_counter(), _cpu_seconds()
        command = [sys.executable, "-m", "wordpatch", "index", str(clip), "-c", folder]
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
        seconds, cpu = time.perf_counter() - started, _cpu_seconds() - before
        with Collection(folder) as collection:
            frames = [photo.frame for photo in collection.photos() if photo.frame]
        events = sorted(find(folder, caption), key=lambda match: match.start or 0)
    times = [f"{each:.0f}" for each in (frames[-1].end, seconds, cpu)]
    return [clip.name, len(frames), *times, f"{seconds / frames[-1].end:.2f}", " ".join(e.when() for e in events)]


def _cpu_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def main(clips: list[str]) -> None:
    rows = [measured(Path(clip), caption) for clip, _, caption in (each.rpartition("=") for each in clips)]
    print(hardware(), end="\n\n")
    table(["Clip", "Frames", "Plays, s", "Indexing, s", "CPU, s", "Share of its length", "Events"], rows)


if __name__ == "__main__":
    typer.run(main)
