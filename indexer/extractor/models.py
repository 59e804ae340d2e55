"""The detector and the embedders as one model, from a picture to its regions."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np

from indexer.detectors import Detector, DetectorOptions, load_detector
from indexer.detectors.base import MOST_REGIONS, Prepared
from indexer.embedders import Embedder, load_embedder
from indexer.extractor.joining import joined, placed
from indexer.extractor.options import ExtractorOptions
from indexer.extractor.threads import runs_in_lanes
from indexer.extractor.views import Pass, closer_views, picture_of, whole_view
from indexer.pictures import Picture
from indexer.pictures.previews import make_preview
from store import Regions, Writer
from store.records import IMAGE_TEXT, Box, Floats

if TYPE_CHECKING:
    from torch import Tensor


@dataclass(frozen=True)
class Inputs:
    """One view of a picture, as each model takes it."""

    picture: Picture
    view: Box
    for_detector: Prepared
    for_embedders: Mapping[str, "Tensor"]


class Extractor:
    """`detail` decides which views of a picture get a pass, and `regions` is the most that it keeps of them all."""

    def __init__(
        self, detector: Detector, embedders: Mapping[str, Embedder], detail: str = "auto", regions: int = MOST_REGIONS
    ) -> None:
        self.detector, self.embedders, self._detail, self._regions = detector, embedders, detail, regions
        self.space, self.batch_size = detector.space, detector.batch_size
        self.in_lanes = all(map(runs_in_lanes, [detector, *embedders.values()]))
        self.spaces: list[object] = [detector.space, *(embedder.space for embedder in embedders.values())]
        sides = [embedder.longest_input_side for embedder in embedders.values()]
        self._longest_input_side = max([detector.longest_input_side, *sides])

    def declare(self, writer: Writer) -> None:
        """Enter the embeddings in the collection's manifest, which refuses another model under the same name."""
        for name, embedder in self.embedders.items():
            writer.declare_embedding(name, embedder.space)

    def extract(self, picture: Picture, preview: bool = True) -> Regions:
        """One picture's regions, the same as its file would get in a folder."""
        (regions,) = self.detect([self.prepare(picture)])
        return replace(regions, preview=make_preview(picture, regions.boxes)) if preview else regions

    def prepare(self, picture: Picture) -> Inputs:
        """For the first pass. Runs in a decoding thread while the batch before is being detected."""
        return self._inputs(picture, whole_view(picture.width, picture.height))

    def detect(self, batch: Sequence[Inputs]) -> list[Regions]:
        return [self._with_detail(each.picture, first) for each, first in zip(batch, self._run(batch), strict=True)]

    def _with_detail(self, picture: Picture, first: Pass) -> Regions:
        rounds, size = [[first]], (picture.width, picture.height)
        while views := closer_views(*size, rounds, self._detail):
            rounds.append([])
            for start in range(0, len(views), self.batch_size):
                rounds[-1] += self._run(
                    [self._inputs(picture, view, tile=True) for view in views[start : start + self.batch_size]]
                )
        return joined([each for passes in rounds for each in passes], *size, self._regions)

    def _inputs(self, picture: Picture, view: Box, tile: bool = False) -> Inputs:
        part = picture_of(picture, view, self._longest_input_side)
        for_embedders = {name: embedder.prepare(part) for name, embedder in self.embedders.items()}
        return Inputs(picture, view, replace(self.detector.prepare(part), tile=tile), for_embedders)

    def _run(self, batch: Sequence[Inputs]) -> list[Pass]:
        """One pass of each model over each view."""
        prepared = [each.for_detector for each in batch]
        detected = self.detector.detect(prepared)
        boxes = [as_shares(found.boxes, own.width, own.height) for own, found in zip(prepared, detected, strict=True)]
        for name, embedder in self.embedders.items():
            embeddings = embedder.embed([each.for_embedders[name] for each in batch], boxes)
            detected = [
                replace(found, embeddings={**found.embeddings, name: embedding})
                for found, embedding in zip(detected, embeddings, strict=True)
            ]
        return [
            placed(found, each.view, each.picture.width, each.picture.height)
            for each, found in zip(batch, detected, strict=True)
        ]


def load_extractor(options: DetectorOptions, device: str = "auto") -> Extractor:
    detector, embedders = load_detector(options, device), {}
    if isinstance(options, ExtractorOptions) and options.embedder:
        embedders[IMAGE_TEXT] = load_embedder(options.embedder, options.revision, options.precision, device)
    return Extractor(detector, embedders, options.detail, options.regions)


def as_shares(boxes: Floats, width: int, height: int) -> Floats:
    shares: Floats = np.divide(np.reshape(boxes, (-1, 4)), [width, height] * 2, dtype=np.float32)
    return shares
