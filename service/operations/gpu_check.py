"""Comparing a GPU's results with the CPU's, on a collection's own data."""

from dataclasses import dataclass
from itertools import islice

import numpy as np

from indexer.detectors import DetectorOptions, load_detector
from indexer.pictures import open_picture
from probe import QueryEncoder, probe_in_use
from probe.text.mentions import Mention
from store import Collection
from store.boxes import overlaps
from store.errors import NotFoundError
from store.index import Filter, LiveIndex
from store.records import Floats

_PHOTOS = 8
_CAPTIONS = ("a dog", "he swings a bat", "asleep on the sofa lies a black cat", "two people wait for a red bus")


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
    for name, where in (("Search", Filter()), ("Filtered search", Filter(min_confidence=0.1))):
        found = zip(*(index.search(probe.sample_queries, 10, where) for index in indexes), strict=True)
        shared = [np.isin(cpu.ids, other.ids).mean() if len(cpu) else len(other) == 0 for cpu, other in found]
        agreements.append(Agreement(f"{name}, share of the CPU's top 10", float(np.mean(shared)), 0.97))
    mentions = [Mention(caption, (len(caption) - 3, len(caption))) for caption in _CAPTIONS]
    vectors = [QueryEncoder(probe, *at).encode(mentions).vectors for at in (("cpu", "torch"), (device, "auto"))]
    agreements.append(Agreement("Text encoders, cosine to float32", _mean_cosine(*vectors), 0.98))
    if "detector" in collection.manifest.options and (cosines := _detector_cosines(collection, device)):
        agreements.append(Agreement("Detector, cosine of each photo's best region", float(np.mean(cosines)), 0.98))
    return agreements


def _detector_cosines(collection: Collection, device: str) -> list[float]:
    options = DetectorOptions.choose(collection.manifest.options)
    reference, other = load_detector(options, "cpu"), load_detector(options, device)
    prepared = []
    for photo in islice(collection.photos(), _PHOTOS):
        try:
            prepared.append(reference.prepare(open_picture(collection.photo_file(photo))))
        except NotFoundError:
            continue
    cosines = []
    for photo_input, found in zip(prepared, other.detect(prepared) if prepared else (), strict=True):
        (expected,) = reference.detect([photo_input])
        if len(expected):
            same = overlaps(expected.boxes[0], found.boxes).argmax() if len(found) else None
            cosines.append(0.0 if same is None else _mean_cosine(expected.features[:1], found.features[same][None]))
    return cosines


def _mean_cosine(first: np.ndarray, second: np.ndarray) -> float:
    left: Floats = first.astype(np.float32)
    right: Floats = second.astype(np.float32)
    return float(np.mean((left * right).sum(axis=1) / np.linalg.norm(left, axis=1) / np.linalg.norm(right, axis=1)))
