"""Whether a command's time grows faster than its work, on synthetic collections of two sizes.

python -m benchmarks.growth FOLDER --photos 10000 --factor 10

Each command starts with the collection out of the file cache, as a collection larger than memory always is.
Otherwise the small collection would be read from memory and the large one from the disk.
"""

import argparse
import os
import shutil
import tempfile
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from unittest.mock import patch

import numpy as np
from PIL import Image

from benchmarks.reporting import hardware, say, table
from indexer.embedders import DEFAULT_EMBEDDER
from indexer.pictures import Picture
from indexer.sources.files import digest, state_of
from probe.card import ProbeCard, load_card
from probe.published import SHIPPED
from service.datasets.found import find
from service.evaluation.recall import evaluate
from service.evaluation.schemas import EvaluationRequest
from service.operations.maintenance.checking import check
from service.operations.upgrade import upgrade
from store import Collection, Photo, Regions
from store.maintenance.backup import backup
from store.records import Embedding, EmbeddingSpace, Floats
from store.vectors import unit
from wordpatch import Engine

LABELS = ("person", "dog", "cat", "horse", "car", "chair", "bottle", "bird")
PAIRS = 100
_SIDE = 64
_PHOTOS_PER_WRITE = 500
_WARM_UP_PHOTOS = 50


class RandomEmbedder:
    """Stands in for the default embedder, so that the model's pass over each photo does not hide the rest."""

    batch_size, longest_input_side = 16, _SIDE

    def __init__(self, space: EmbeddingSpace) -> None:
        self.space, self._rng = space, np.random.default_rng(1)

    def prepare(self, picture: Picture) -> None:
        pass

    def embed(self, batch: Sequence[None], boxes: Sequence[Floats]) -> list[Embedding]:
        vectors = (unit(_random_vectors(self._rng, len(own) + 1, self.space.width)) for own in boxes)
        return [Embedding(each[0], each[1:]) for each in vectors]


def _random_vectors(rng: np.random.Generator, count: int, width: int) -> Floats:
    return rng.random((count, width), np.float32) - 0.5


def _shipped_card() -> ProbeCard:
    return load_card(SHIPPED / Path(DEFAULT_EMBEDDER).name)


def _upgrade(engine: Engine, scratch: Path) -> None:
    began: dict[str, float] = {}

    def note(stage: str, *_: int) -> None:
        began.setdefault(stage, time.perf_counter())

    with patch("indexer.upgrading.load_embedder", return_value=RandomEmbedder(_shipped_card().embeddings)):
        upgraded = upgrade(engine.directory, embedder=DEFAULT_EMBEDDER, device="cpu", progress=note)
    for (stage, start), stop in zip(began.items(), [*began.values(), time.perf_counter()][1:], strict=True):
        say(f"{stage}: {stop - start:.2f} s")
    if upgraded.lacking or upgraded.probe != "published":
        raise SystemExit(f"The upgrade was not complete: {upgraded}")


def _copy_files(engine: Engine, scratch: Path) -> None:
    shutil.copytree(engine.directory, scratch / "copy")
    os.sync()


def _backup(engine: Engine, scratch: Path) -> None:
    backup(engine.collection, scratch / "backup")


def _check(engine: Engine, scratch: Path) -> None:
    if not check(engine.directory, device="cpu").ok:
        raise SystemExit(f"{engine.directory} failed its check.")


def _find(engine: Engine, scratch: Path) -> None:
    """No random region is a likely match, so all those of one label are asked for."""
    found = find(engine, "a [horse] in a field", min_probability=0, filter={"labels": ["horse"]})
    say(f"Found {found.save(scratch / 'found.json', 'coco').patches:,} patches")


def _evaluate(engine: Engine, scratch: Path) -> None:
    say(f"Evaluated {evaluate(engine, EvaluationRequest(pairs=PAIRS))[0].queries} pairs")


# Each takes an engine and an empty folder. `upgrade` always runs, since the others need what it leaves.
COMMANDS: dict[str, Callable[[Engine, Path], None]] = {
    "upgrade": _upgrade,
    "copy": _copy_files,
    "backup": _backup,
    "check": _check,
    "find": _find,
    "evaluate": _evaluate,
}
_SEARCHING = ("find", "evaluate")


def make_collection(directory: Path, photos: int, regions: int) -> Path:
    """Captioned photos of one small picture, with random features in the default detector's space and no index."""
    space, rng = _shipped_card().space, np.random.default_rng(0)
    picture = directory.with_name(f"{directory.name}-pictures") / "picture.jpg"
    picture.parent.mkdir()
    Image.fromarray(rng.integers(0, 256, (_SIDE, _SIDE, 3), np.uint8)).save(picture)
    stamp = state_of(str(picture)).stamp + digest(str(picture))

    def entry(number: int) -> tuple[Photo, Regions]:
        corners = rng.uniform(0, _SIDE / 2, (regions, 2))
        boxes = np.hstack([corners, corners + rng.uniform(4, _SIDE / 2, (regions, 2))]).astype(np.float32)
        labels = tuple(LABELS[row] for row in rng.integers(0, len(LABELS), regions))
        photo = Photo("photos", f"{number // 100}/{number}.jpg", _SIDE, _SIDE, picture.name, stamp)
        features = _random_vectors(rng, regions, space.width)
        return photo, Regions(boxes, rng.random(regions, np.float32), labels, features)

    with Collection.create(directory, space) as collection, collection.writer("benchmark") as writer:
        writer.add_root(picture.parent, "photos")
        for start in range(0, photos, _PHOTOS_PER_WRITE):
            batch = [entry(number) for number in range(start, min(start + _PHOTOS_PER_WRITE, photos))]
            writer.put(batch, [[f"a {found.labels[0]} near a {found.labels[-1]} in {p.path}"] for p, found in batch])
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
        for name in dict.fromkeys(["upgrade", *names]):
            with tempfile.TemporaryDirectory(dir=home) as scratch, Engine(collection, "cpu") as engine:
                if name in _SEARCHING:
                    engine.searcher()  # Loading the text encoders takes the same time at any size.
                evict(collection)
                start = time.perf_counter()
                COMMANDS[name](engine, Path(scratch))
                seconds[name] = time.perf_counter() - start
            say(f"{name}: {seconds[name]:.2f} s")
    return seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path, help="where the collections are made, and deleted again")
    parser.add_argument("--photos", type=int, default=10_000, help="in the smaller collection")
    parser.add_argument("--factor", type=int, default=10, help="how many times larger the other is")
    parser.add_argument("--regions", type=int, default=64, help="of each photo")
    parser.add_argument("--only", nargs="+", choices=list(COMMANDS), default=list(COMMANDS))
    options = parser.parse_args()
    options.folder.mkdir(parents=True, exist_ok=True)
    sizes = (options.photos, options.photos * options.factor)
    measure(options.folder, _WARM_UP_PHOTOS, options.regions, options.only)  # Imports are not the work.
    small, large = (measure(options.folder, photos, options.regions, options.only) for photos in sizes)
    print(f"{options.regions} regions a photo; {hardware()}\n")
    table(
        ["Command", *(f"{photos:,} photos (s)" for photos in sizes), f"Growth, for {options.factor} times the photos"],
        [[name, f"{small[name]:.2f}", f"{large[name]:.2f}", f"{large[name] / small[name]:.1f}"] for name in small],
    )


if __name__ == "__main__":
    main()
