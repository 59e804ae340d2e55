"""Caption files that lie in a bucket. They are copied to a temporary folder, and read like any others."""

import shutil
from collections import defaultdict
from collections.abc import Iterable, Mapping
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from indexer.sources import bucket
from indexer.sources.base import is_passed_over
from indexer.sources.files import DOWNLOADS


def names_by_folder(top: str, files: Iterable[str]) -> dict[str, list[str]]:
    """The names of the files in each folder, by its path from `top`, which is empty or ends in a slash."""
    folders = defaultdict(list)
    for file in files:
        if not any(map(is_passed_over, (path := file[len(top) :].lstrip("/")).split("/"))):
            folder, slash, name = path.rpartition("/")
            folders[folder + slash].append(name)
    return folders


def download(targets: Mapping[str, Path]) -> None:
    def copy(file: str) -> None:
        targets[file].parent.mkdir(parents=True, exist_ok=True)
        with bucket.open(file) as stream, targets[file].open("wb") as target:
            shutil.copyfileobj(stream, target)

    with ThreadPoolExecutor(DOWNLOADS) as pool:
        list(pool.map(copy, targets))
