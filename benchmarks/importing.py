"""Does `wordpatch import` scale with the file, and keep up with merely decoding it?

    python -m benchmarks.importing [--photos 1000 10000] [--folder DIR]

Each measurement has its own process, and starts once a file of one photo has loaded its modules.
The files, about 5.5 GB for 10,000 photos, are removed afterwards.
"""

import argparse
import base64
import contextlib
import io
import multiprocessing
import os
import resource
import shutil
import statistics
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from benchmarks.reporting import table

BOXES, WIDTH, CLASSES = 36, 2048, 1600


@dataclass(frozen=True)
class Cost:
    seconds: float
    cpu_seconds: float
    peak_megabytes: float


def write_features(path: Path, photos: int) -> None:
    """LXMERT's ten columns. As in the published features, a third of the values are zero."""
    rng = np.random.default_rng(0)
    corners = rng.uniform(0, 240, (BOXES, 2))
    boxes = base64.b64encode(np.hstack([corners, corners + 200]).astype("<f4").tobytes())
    with path.open("wb") as file:
        for number in range(photos):
            features = (rng.standard_normal((BOXES, WIDTH), np.float32) + 0.43).clip(min=0)
            labels = [rng.integers(0, CLASSES, BOXES), rng.random(BOXES, np.float32)] * 2
            fields = [b"COCO_train2014_%012d" % number, b"480", b"640", *map(base64.b64encode, labels)]
            file.write(b"\t".join([*fields, b"%d" % BOXES, boxes, base64.b64encode(features)]) + b"\n")
        file.flush()
        os.fsync(file.fileno())  # Or the import's own commits would wait for this file.
    path.with_suffix(".txt").write_text("\n".join(f"thing{number}" for number in range(CLASSES)))


def decode(path: Path) -> None:
    """The least that any reader must do."""
    with path.open("rb", buffering=1 << 20) as file:
        for line in file:
            fields = line.rstrip().split(b"\t", 9)
            for column in (3, 4, 5, 6, 8, 9):
                np.frombuffer(base64.b64decode(fields[column]), "<i8" if column in (3, 5) else "<f4")


def run_import(path: Path) -> None:
    from service.cli import app

    arguments = [
        "import",
        path,
        "--vocabulary",
        path.with_suffix(".txt"),
        "-c",
        path.with_suffix(""),
        "--device",
        "cpu",
    ]
    with contextlib.redirect_stdout(io.StringIO()) as output, contextlib.redirect_stderr(io.StringIO()):
        app(list(map(str, arguments)), standalone_mode=False)
    assert "skipped" not in output.getvalue(), output.getvalue()


def _timed(work: Callable[[Path], None], path: Path) -> Cost:
    write_features(warm_up := path.with_name("one.tsv"), photos=1)
    work(warm_up)
    start, cpu_start = time.perf_counter(), time.process_time()
    work(path)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (1e6 if sys.platform == "darwin" else 1e6 / 1024)
    return Cost(time.perf_counter() - start, time.process_time() - cpu_start, peak)


def measure(work: Callable[[Path], None], path: Path) -> Cost:
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
        return process.submit(_timed, work, path).result()


def table_row(path: Path, photos: int, repeats: int) -> list[str]:
    write_features(path, photos)
    decoding, importing = [], []
    for _ in range(repeats):
        shutil.rmtree(path.with_suffix(""), ignore_errors=True)
        decoding.append(measure(decode, path).seconds)
        importing.append(measure(run_import, path))
    seconds = statistics.median(cost.seconds for cost in importing)
    return [
        f"{photos:,}",
        f"{path.stat().st_size / 1e9:.2f} GB",
        f"{statistics.median(decoding):.2f} s",
        f"{seconds:.2f} s",
        f"{statistics.median(cost.cpu_seconds for cost in importing):.2f} s",
        f"{statistics.median(decoding) / seconds:.2f}",
        f"{max(cost.peak_megabytes for cost in importing):.0f} MB",
        f"{measure(run_import, path).seconds:.2f} s",
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--photos", type=int, nargs="+", default=[1000, 10_000])
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--folder", type=Path, help="where the temporary files go")
    options = parser.parse_args()
    rows = []
    for photos in options.photos:
        with tempfile.TemporaryDirectory(dir=options.folder) as folder:
            rows.append(table_row(Path(folder, "features.tsv"), photos, options.repeats))
    times = ("Decoding alone", "Import", "Its CPU time", "Speed against decoding")
    table(("Photos", "File", *times, "Peak memory", "Run again"), rows)


if __name__ == "__main__":
    main()
