"""Whether a command's time grows faster than its work, on synthetic collections of two sizes.

python -m benchmarks.growth FOLDER --photos 10000 --factor 10

Each command starts with the collection out of the file cache, as a collection larger than memory always is.
Otherwise the small collection would be read from memory and the large one from the disk.
"""

import argparse
import json
import os
import shutil
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
from PIL import Image

from benchmarks.reporting import hardware, say, table
from probe.published import SHIPPED
from service.operations.maintenance.checking import check
from service.operations.publishing import refresh_index
from store import Collection, FeatureSpace, Photo, Regions
from store.maintenance.backup import backup

LABELS = ("person", "dog", "cat", "horse", "car", "chair", "bottle", "bird")
_PHOTOS_PER_WRITE = 500


def _backup(collection: Path, scratch: Path) -> None:
    with Collection(collection) as opened:
        backup(opened, scratch / "backup")


def _check(collection: Path, scratch: Path) -> None:
    if not check(collection, device="cpu").ok:
        raise SystemExit(f"{collection} failed its check.")


def _copy_files(collection: Path, scratch: Path) -> None:
    shutil.copytree(collection, scratch / "copy")
    os.sync()


# Each takes the collection and an empty folder. They run in this order, so put last those that change the collection.
COMMANDS: dict[str, Callable[[Path, Path], object]] = {
    "plain copy of the files": _copy_files,
    "backup": _backup,
    "check": _check,
}


def make_collection(directory: Path, photos: int, regions: int) -> Path:
    """Captioned photos of one picture, with random features in the shipped probe's space, and that probe's index."""
    card = json.loads((SHIPPED / "owlvit-base-patch32" / "probe.json").read_bytes())
    space, rng = FeatureSpace(**card["space"]), np.random.default_rng(0)
    pictures = directory.with_name(f"{directory.name}-pictures")
    pictures.mkdir()
    Image.fromarray(rng.integers(0, 256, (240, 320, 3), np.uint8)).save(pictures / "picture.jpg")

    def entry(number: int) -> tuple[Photo, Regions]:
        corners = rng.uniform(0, 120, (regions, 2))
        boxes = np.hstack([corners, corners + rng.uniform(20, 120, (regions, 2))]).astype(np.float32)
        labels = tuple(LABELS[row] for row in rng.integers(0, len(LABELS), regions))
        features = rng.standard_normal((regions, space.width), np.float32)
        photo = Photo("photos", f"{number // 100}/{number}.jpg", 320, 240, "picture.jpg")
        return photo, Regions(boxes, rng.random(regions, np.float32), labels, features)

    with Collection.create(directory, space) as collection, collection.writer("benchmark") as writer:
        writer.add_root(pictures, "photos")
        for start in range(0, photos, _PHOTOS_PER_WRITE):
            batch = [entry(number) for number in range(start, min(start + _PHOTOS_PER_WRITE, photos))]
            writer.put(batch, [[f"a {found.labels[0]} near a {found.labels[-1]}"] for _, found in batch])
        refresh_index(writer, "cpu")
    return directory


def evict(collection: Path) -> None:
    """Linux only. Elsewhere the figures are those of a warm cache."""
    os.sync()
    for path in filter(Path.is_file, collection.rglob("*")) if hasattr(os, "posix_fadvise") else ():
        with path.open("rb") as file:
            os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)


def measure(folder: Path, photos: int, regions: int, names: list[str]) -> dict[str, float]:
    seconds = {}
    with tempfile.TemporaryDirectory(dir=folder) as home:
        say(f"Making {photos:,} photos")
        collection = make_collection(Path(home) / "collection", photos, regions)
        for name in names:
            with tempfile.TemporaryDirectory(dir=home) as scratch:
                evict(collection)
                start = time.perf_counter()
                COMMANDS[name](collection, Path(scratch))
                seconds[name] = time.perf_counter() - start
    return seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path, help="where the collections are made, and deleted again")
    parser.add_argument("--photos", type=int, default=10_000, help="in the smaller collection")
    parser.add_argument("--factor", type=int, default=10, help="how many times larger the other is")
    parser.add_argument("--regions", type=int, default=36, help="of each photo")
    parser.add_argument("--only", nargs="+", choices=list(COMMANDS), default=list(COMMANDS))
    options = parser.parse_args()
    options.folder.mkdir(parents=True, exist_ok=True)
    sizes = (options.photos, options.photos * options.factor)
    measure(options.folder, min(options.photos, 50), options.regions, options.only)  # Imports are not the work.
    small, large = (measure(options.folder, photos, options.regions, options.only) for photos in sizes)
    print(f"{options.regions} regions a photo; {hardware()}\n")
    table(
        ["Command", *(f"{photos:,} photos (s)" for photos in sizes), f"Growth, for {options.factor} times the work"],
        [[name, f"{small[name]:.2f}", f"{large[name]:.2f}", f"{large[name] / small[name]:.1f}"] for name in small],
    )


if __name__ == "__main__":
    main()
