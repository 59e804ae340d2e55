"""How often a caption finds its own photo, in each language of Flickr8k.

    python -m benchmarks.quality.whole_photos FOLDER

FOLDER has `images/` and `captions.LANGUAGE.token`. Only the embedder runs, since no detector takes part in this search.
"""

import argparse
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from benchmarks.quality.bench import percent
from benchmarks.reporting import table
from indexer.embedders import DEFAULT_EMBEDDER, load_embedder
from indexer.pictures import open_picture
from probe.evaluation.recall import MISS, recall_at
from store import Collection, FeatureSpace, Photo, Regions
from store.records import IMAGE_TEXT
from wordpatch import Engine

KS = (1, 5, 10)


def first_captions(file: Path) -> dict[str, str]:
    lines = (line.split("\t", 1) for line in reversed(file.read_text(encoding="utf-8").splitlines()))
    return {name.partition("#")[0]: caption for name, caption in lines}


def embed(files: list[Path], directory: Path) -> None:
    """Each photo has one region, which covers it."""
    embedder, box = load_embedder(DEFAULT_EMBEDDER), np.array([[0, 0, 1, 1]], np.float32)
    with Collection.create(directory, FeatureSpace("none", "", "", 1)) as made, made.writer("benchmark") as writer:
        writer.declare_embedding(IMAGE_TEXT, embedder.space)
        for file in files:
            embeddings = {IMAGE_TEXT: embedder.embed([embedder.prepare(open_picture(file))], [box])[0]}
            regions = Regions(box, np.ones(1, np.float32), ("",), np.ones((1, 1), np.float32), embeddings=embeddings)
            writer.put([(Photo("photos", file.name, 1, 1), regions)])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--photos", type=int, default=500)
    given, rows = parser.parse_args(), []
    captions = {file.name.split(".")[1]: first_captions(file) for file in sorted(given.folder.glob("captions.*.token"))}
    names = sorted(set.intersection(*map(set, captions.values())))[: given.photos]
    with TemporaryDirectory() as folder, Engine(folder) as engine:
        embed([given.folder / "images" / name for name in names], Path(folder))
        for language, caption_of in captions.items():
            found = [[hit.image for hit in engine.search(caption_of[n], whole_photos=True).patches] for n in names]
            ranks = [hits.index(name) + 1 if name in hits else MISS for name, hits in zip(names, found, strict=True)]
            rows.append([language, *map(percent, recall_at(np.array(ranks), KS).values())])
    table((f"{len(names):,} photos", *(f"Recall@{k}" for k in KS)), rows)


if __name__ == "__main__":
    main()
