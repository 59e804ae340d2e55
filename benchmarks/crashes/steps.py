"""The life of a small collection, as steps that can each be run again after a kill."""

import json
import shutil
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from service import cli
from service.operations.extraction import LazyExtractor
from service.operations.uploads import Uploads
from store import Collection
from store.errors import WordpatchError
from store.reader import UPLOADS
from tests import tiny, tiny_siglip
from wordpatch import Concepts, Engine, teach

PHOTOS = 24
UPLOADED = 3


@dataclass(frozen=True)
class Step:
    """`run` takes the collection's folder. `library` is what the photos' folder holds meanwhile."""

    name: str
    run: Callable[[Path], None]
    library: Path


def make_steps(work: Path, photos: Path) -> list[Step]:
    first, rearranged, names, captions = (
        work / "first",
        work / "rearranged",
        work / "names.txt",
        work / "captions.jsonl",
    )
    paths = [f"{'ab'[seed % 2]}/{seed}.png" for seed in range(PHOTOS)]
    for seed, path in enumerate(paths):
        tiny.draw_photo(first / path, seed)
    _rearrange(shutil.copytree(first, rearranged))
    names.write_text("\n".join(tiny.THINGS))
    rows = ({"file_name": path, "text": " and ".join([*tiny.THINGS, path])} for path in paths)
    captions.write_text("\n".join(map(json.dumps, rows)))
    detector = ["--weights", tiny.save_owlvit(work / "owlvit"), "--vocabulary", names, "--regions", 8]
    return [
        Step("index", _command("index", photos, *detector, "--embedder", "none", "--captions", captions), first),
        Step("train", _command("train", "--encoder", tiny.save_bert(work / "bert"), "--force"), first),
        Step("upgrade", _command("upgrade", "--embedder", tiny_siglip.save_siglip(work / "siglip")), first),
        Step("teach", _teach, first),
        Step("upload", partial(_upload, work, 100), first),
        Step("upload", partial(_upload, work, 200), first),  # Replaces the first ones.
        Step("move", _command("index", photos, "--prune"), rearranged),
        Step("remove", _remove, rearranged),
    ]


def _rearrange(library: Path) -> None:
    """Rename a folder, swap two names, move a photo onto another, and add one."""
    for old, new in (("a", "c"), ("b/1.png", "x"), ("b/3.png", "b/1.png"), ("x", "b/3.png"), ("b/5.png", "b/7.png")):
        (library / old).rename(library / new)
    tiny.draw_photo(library / "b/new.png", PHOTOS)


def _command(*arguments: object) -> Callable[[Path], None]:
    def run(collection: Path) -> None:
        sys.argv = ["wordpatch", *map(str, arguments), "-c", str(collection)]
        cli.main()

    return run


def _teach(directory: Path) -> None:
    """A review, photo by photo, and then a new name for its set, which rewrites all of it."""
    with Engine(directory, "cpu") as engine, _reporting():
        if "things" in (each.name for each in engine.collection.concept_sets()):
            return
        for photo in engine.collection.photos():
            teach(engine, "thing", right=[photo.id], wrong=[photo.patch_ids[-1]], done=[photo.id], set="draft")
        Concepts(engine).rename_set("draft", "things")


@contextmanager
def _reporting() -> Iterator[None]:
    try:
        yield
    except (WordpatchError, OSError) as error:
        print(f"Error: {error}", file=sys.stderr)  # Now, while it goes to the step's log.
        sys.exit(1)


def _remove(directory: Path) -> None:
    with Collection(directory) as collection:
        done = not collection.names("c/")
    # Removing nothing is an error. After a kill, the next run of `index` is what brings the search index level.
    (_command("index", collection.root_folder("photos") / "b") if done else _command("remove", "c"))(directory)


def _upload(work: Path, first_seed: int, directory: Path) -> None:
    """As a client would, send those photos that have not been accepted yet. Each one's caption names its picture."""
    with Engine(directory, "cpu") as engine:
        uploads = Uploads(engine, LazyExtractor(engine, max_pixels=1 << 20), wait=10.0)
        for seed in range(first_seed, first_seed + UPLOADED):
            name, picture = f"{seed % 100}.png", work / "sent" / f"{seed}.png"
            stored = engine.collection.find(UPLOADS, name)
            if not stored or engine.collection.captions(stored) != [str(picture)]:
                with _reporting():
                    uploads.put(name, tiny.draw_photo(picture, seed).read_bytes(), [str(picture)])
