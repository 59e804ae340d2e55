"""Whether a command's time grows faster than its work, with ten times the photos, concepts or video.

python -m benchmarks.growth FOLDER --photos 10000

Each command starts with the collection out of the file cache, as a collection larger than memory always is.
Otherwise the small collection would be read from memory and the large one from the disk.
"""

import argparse
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

from benchmarks.growth import synthetic
from benchmarks.reporting import hardware, say, table
from service.concepts.keeping import delete_set
from service.operations.maintenance.checking import check
from store.maintenance.backup import backup
from wordpatch import Engine, evaluate_boxes, find, index, teach_boxes

FACTOR = 10
_LABELLED_SHARE, _PHOTOS_PER_SECOND = 20, 10  # One photo in 20 is labelled, and a video has a second for every 10.
_CONCEPTS = 2
_WARM_UP_PHOTOS = 100


class Run:
    """The seconds of each command on one collection of that many photos."""

    def __init__(self, home: Path, photos: int, regions: int) -> None:
        self._home, self._photos, self._regions, self._collection = home, photos, regions, home / "collection"
        self.seconds: dict[str, float] = {}

    def _timed(self, name: str, work: Callable[[], object]) -> None:
        synthetic.evict(self._collection)
        start = time.perf_counter()
        work()
        self.seconds[name] = time.perf_counter() - start
        say(f"{name}: {self.seconds[name]:.2f} s")

    def _index(self, collection: Path, folder: Path) -> None:
        with synthetic.random_models(self._regions):
            index(collection, folder, detail="low", device="cpu")

    def with_photos(self) -> None:
        home, folder = self._home, synthetic.write_photos(self._home / "photos", self._photos)
        self._timed("Photos: `index`", lambda: self._index(self._collection, folder))
        self._timed("Photos: `check`", lambda: check(self._collection, device="cpu"))
        with Engine(self._collection, "cpu") as engine:
            engine.search("a brown [horse]")  # Loading the text encoders takes the same time at any size.
            self._timed("Photos: `backup`", lambda: backup(engine.collection, home / "backup"))
            # No random region is a likely match, so all those of one label are asked for.
            asked = {"min_probability": 0, "filter": {"labels": ["horse"]}}
            self._timed("Photos: `find`", lambda: find(engine, "a [horse]", **asked).save(home / "found.json", "coco"))
            self._with_labels(engine, "Photos", self._photos // _LABELLED_SHARE, _CONCEPTS)

    def with_concepts(self, count: int) -> None:
        with Engine(self._collection, "cpu") as engine:
            self._with_labels(engine, "Concepts", self._photos // _LABELLED_SHARE, count)

    def _with_labels(self, engine: Engine, name: str, photos: int, classes: int) -> None:
        labels = synthetic.write_labels(engine.collection, self._home / "labels.json", photos, classes)
        self._timed(f"{name}: `evaluate --boxes`", lambda: evaluate_boxes(engine, labels))
        self._timed(f"{name}: `teach --boxes`", lambda: teach_boxes(engine, labels, set="labels"))
        self._timed(
            f"{name}: `find --set`", lambda: find(engine, set="labels").save(self._home / f"{name}{classes}.json")
        )
        delete_set(engine.collection, "labels")

    def with_video(self) -> None:
        folder = synthetic.write_video(self._home / "video", self._photos // _PHOTOS_PER_SECOND)
        self._timed("Video: `index`", lambda: self._index(self._home / "frames", folder))
        with Engine(self._home / "frames", "cpu") as engine:
            engine.search("a brown [horse]")
            asked = {"min_probability": 0, "filter": {"labels": ["horse"]}}
            self._timed("Video: `find`", lambda: find(engine, "a [horse]", **asked).save(self._home / "events.json"))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path, help="where the collections are made, and deleted again")
    parser.add_argument("--photos", type=int, default=10_000, help="in the smaller collection")
    parser.add_argument("--regions", type=int, default=64, help="of each photo")
    options = parser.parse_args()
    options.folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=options.folder) as home:
        sizes = (_WARM_UP_PHOTOS, options.photos, FACTOR * options.photos)  # Imports are not the work.
        _, small, large = runs = [Run(Path(home, str(at)), size, options.regions) for at, size in enumerate(sizes)]
        for run in runs:
            run.with_photos()
            run.with_video()
        small.with_concepts(FACTOR * _CONCEPTS)
    print(f"{options.photos:,} photos of {options.regions} regions; {hardware()}\n")
    before = {name: small.seconds[name.replace("Concepts", "Photos")] for name in small.seconds}
    after = small.seconds | large.seconds
    table(
        ["Ten times the", "Command", "Seconds before", "Seconds after", "Growth"],
        [
            [*name.split(": "), f"{before[name]:.2f}", f"{after[name]:.2f}", f"{after[name] / before[name]:.1f}"]
            for name in before
        ],
    )


if __name__ == "__main__":
    main()
