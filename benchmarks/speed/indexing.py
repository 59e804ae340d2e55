"""The command `index` with its defaults, beside the release's."""

import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

from benchmarks.reporting import spread, table
from benchmarks.speed.building import environment_of
from store import Collection

_PHOTOS, _ROUNDS = 200, 3  # The rare tiled photo costs five, so a small sample would swing.


def indexing(source: Collection, release: Path, device: str) -> None:
    """Of the source's first photos, from start to end. The first round only fills the caches."""
    with tempfile.TemporaryDirectory() as home:
        (folder := Path(home, "photos")).mkdir()

        def seconds(environment: dict[str, str] | None) -> float:
            command = [sys.executable, "-m", "service", "index", folder, "-c", Path(home, "new"), "--device", device]
            started = time.perf_counter()
            subprocess.run(command, check=True, capture_output=True, env=environment)
            took = time.perf_counter() - started
            shutil.rmtree(Path(home, "new"))
            return took

        files, sides = filter(None, map(source.local_file, source.photos())), (None, environment_of(release))
        shutil.copy(next(files), folder)
        list(map(seconds, sides))
        for _ in range(_PHOTOS - 1):
            shutil.copy(next(files), folder)
        ours, earlier = np.array([list(map(seconds, sides)) for _ in range(_ROUNDS)]).T
    row = [f"Indexing {_PHOTOS} photos, seconds", spread(ours), spread(earlier), spread(earlier / ours, 2)]
    table(("Measure", "wordpatch", "Release", "Times better"), [row])
