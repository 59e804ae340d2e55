"""The detector and the embedders as one model."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np

from indexer.detectors import Detector, DetectorOptions, load_detector
from indexer.detectors.base import Prepared
from indexer.embedders import Embedder, load_embedder
from indexer.extractor.options import ExtractorOptions
from indexer.extractor.threads import runs_in_lanes
from indexer.pictures import Picture
from indexer.pictures.previews import make_preview
from store import Regions, Writer
from store.records import IMAGE_TEXT, Embedding, Floats

if TYPE_CHECKING:
    from torch import Tensor


@dataclass(frozen=True)
class _Inputs(Prepared):
    for_embedders: Mapping[str, "Tensor"]


class Extractor:
    """A `Detector` whose regions also carry embeddings, so it can be used wherever a detector can."""

    def __init__(self, detector: Detector, embedders: Mapping[str, Embedder]) -> None:
        self.detector, self.embedders = detector, embedders
        self.space, self.batch_size = detector.space, detector.batch_size
        self.in_lanes = all(map(runs_in_lanes, [detector, *embedders.values()]))
        self.spaces: list[object] = [detector.space, *(embedder.space for embedder in embedders.values())]
        sides = [embedder.longest_input_side for embedder in embedders.values()]
        self.longest_input_side = max([detector.longest_input_side, *sides])

    def declare(self, writer: Writer) -> None:
        """Enter the embeddings in the collection's manifest, which refuses another model under the same name."""
        for name, embedder in self.embedders.items():
            writer.declare_embedding(name, embedder.space)

    def prepare(self, picture: Picture) -> Prepared:
        own = self.detector.prepare(picture)
        for_embedders = {name: embedder.prepare(picture) for name, embedder in self.embedders.items()}
        return _Inputs(own.pixels, own.width, own.height, for_embedders)

    def detect(self, batch: Sequence[Prepared]) -> list[Regions]:
        detected = self.detector.detect(batch)
        boxes = [
            as_shares(found.boxes, photo.width, photo.height) for photo, found in zip(batch, detected, strict=True)
        ]
        inputs = [photo.for_embedders for photo in batch if isinstance(photo, _Inputs)]
        embedded = {name: each.embed([own[name] for own in inputs], boxes) for name, each in self.embedders.items()}
        return [
            replace(regions, embeddings={name: embeddings[row] for name, embeddings in embedded.items()})
            for row, regions in enumerate(detected)
        ]

    def extract(self, picture: Picture, preview: bool = True) -> Regions:
        """One picture's regions, the same as its file would get in a folder."""
        (regions,) = self.detect([self.prepare(picture.reduced(self.longest_input_side))])
        return replace(regions, preview=make_preview(picture, regions.boxes)) if preview else regions

    def embed(self, picture: Picture, boxes: Floats) -> dict[str, Embedding]:
        """The embeddings of any (regions, 4) boxes, given in the photo's pixels."""
        shares, reduced = as_shares(boxes, picture.width, picture.height), picture.reduced(self.longest_input_side)
        return {name: each.embed([each.prepare(reduced)], [shares])[0] for name, each in self.embedders.items()}


def load_extractor(options: DetectorOptions, device: str = "auto") -> Extractor:
    detector, embedders = load_detector(options, device), {}
    if isinstance(options, ExtractorOptions) and options.embedder:
        embedders[IMAGE_TEXT] = load_embedder(options.embedder, options.revision, options.precision, device)
    return Extractor(detector, embedders)


def as_shares(boxes: Floats, width: int, height: int) -> Floats:
    shares: Floats = np.divide(np.reshape(boxes, (-1, 4)), [width, height] * 2, dtype=np.float32)
    return shares
