"""Comparing a GPU's results with the CPU's, on a collection's own data."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice

import numpy as np

from indexer.detectors import DetectorOptions, load_detector
from indexer.extractor.options import load_own_embedder
from indexer.pictures import Picture
from indexer.sources.originals import original_of
from probe.published import probe_in_use
from probe.query_encoder import QueryEncoder
from probe.text.mentions import Mention
from store import Collection
from store.boxes import overlaps
from store.errors import NotFoundError
from store.index import Filter, LiveIndex
from store.vectors import cosines

_PHOTOS = 8
_LONGEST_SIDE = 1024
_BOXES = np.array([[0, 0, 0.5, 0.5], [0.25, 0.25, 0.75, 1], [0.8, 0.1, 0.9, 0.2]], np.float32)  # Shares of the sides.
_CAPTIONS = ("a dog", "he swings a bat", "asleep on the sofa lies a black cat", "two people wait for a red bus")
_SEARCHES = (  # A name, a filter and `rescore`. The default probe asks for proposals.
    ("Search", Filter(), True),
    ("Filtered search", Filter(min_confidence=0.1), True),
    ("Proposals", Filter(), False),
    ("Filtered proposals", Filter(min_confidence=0.1), False),
)


@dataclass(frozen=True)
class Agreement:
    what: str
    value: float
    needed: float

    @property
    def ok(self) -> bool:
        return self.value >= self.needed

    def __str__(self) -> str:
        return f"{self.what}: {self.value:.4f} ({'passes' if self.ok else 'FAILS'}; {self.needed} is needed)"


def compare_with_cpu(collection: Collection, device: str = "cuda") -> list[Agreement]:
    publication = collection.manifest.publication
    probe = probe_in_use(collection, publication)
    agreements = []
    indexes = [LiveIndex(collection, probe, publication.index if publication else None, at) for at in ("cpu", device)]
    for name, where, rescore in _SEARCHES:
        # Without rescoring, the devices round differently, so the CPU's hits may come a little later.
        depths = (10, 10 if rescore else 20)
        search = (
            index.search(probe.sample_queries, k, where, rescore=rescore)
            for index, k in zip(indexes, depths, strict=True)
        )
        found = zip(*search, strict=True)
        shared = [np.isin(cpu.ids, other.ids).mean() if len(cpu) else len(other) == 0 for cpu, other in found]
        agreements.append(Agreement(f"{name}, share of the CPU's top 10", float(np.mean(shared)), 0.97))
    mentions = [Mention(caption, (len(caption) - 3, len(caption))) for caption in _CAPTIONS]
    vectors = [QueryEncoder(probe, *at).encode(mentions).vectors for at in (("cpu", "torch"), (device, "auto"))]
    agreements.append(Agreement("Text encoders, cosine to float32", _mean_cosine(*vectors), 0.98))
    pictures = list(islice(_pictures(collection), _PHOTOS))
    if "detector" in collection.manifest.options and (alike := _detector_cosines(collection, pictures, device)):
        agreements.append(Agreement("Detector, cosine of each photo's best region", float(np.mean(alike)), 0.98))
    if collection.manifest.options.get("embedder") and pictures:
        cosine = _embedder_cosine(collection, pictures, device)
        agreements.append(Agreement("Embedder, cosine of the photos' and regions' vectors", cosine, 0.98))
    return agreements


def _pictures(collection: Collection) -> Iterator[Picture]:
    for photo in collection.photos():
        with suppress(NotFoundError):
            yield original_of(collection, photo).picture(_LONGEST_SIDE)


def _detector_cosines(collection: Collection, pictures: list[Picture], device: str) -> list[float]:
    options = DetectorOptions.choose(collection.manifest.options)
    reference, other = load_detector(options, "cpu"), load_detector(options, device)
    prepared, alike = [reference.prepare(picture) for picture in pictures], []
    for photo_input, found in zip(prepared, other.detect(prepared) if prepared else (), strict=True):
        (expected,) = reference.detect([photo_input])
        if len(expected):
            same = overlaps(expected.boxes[0], found.boxes).argmax() if len(found) else None
            alike.append(0.0 if same is None else _mean_cosine(expected.features[:1], found.features[same][None]))
    return alike


def _embedder_cosine(collection: Collection, pictures: list[Picture], device: str) -> float:
    manifest = collection.manifest
    model, vectors = manifest.options["embedder"], []
    for precision, at in (("float32", "cpu"), (None, device)):
        embedder = load_own_embedder(manifest, model, at, precision)
        embeddings = embedder.embed([embedder.prepare(picture) for picture in pictures], [_BOXES] * len(pictures))
        vectors.append(np.vstack([rows for each in embeddings for rows in (each.photo, each.regions)]))
    return _mean_cosine(*vectors)


def _mean_cosine(first: np.ndarray, second: np.ndarray) -> float:
    return float(cosines(first, second).mean())
