"""What the detector's input size and the number of kept regions cost in quality, on validation photos.

python -m benchmarks.resolution COLLECTION instances.json
"""

import argparse
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torchvision.ops import box_convert, nms
from transformers import OwlViTForObjectDetection

from benchmarks.peer import Candidates, Peer
from benchmarks.reporting import table
from indexer import DetectorOptions
from indexer.detectors.base import Prepared
from indexer.detectors.owlvit import DEFAULT_WEIGHTS, MAX_OVERLAP, OwlVit
from indexer.detectors.owlvit_vision import PIXEL_DEVIATION, PIXEL_MEAN
from indexer.vocabulary import DEFAULT_VOCABULARY, read_vocabulary
from probe import Mention
from probe.data.splits import split_of
from probe.evaluation import box_precision
from probe.evaluation.box_precision import BoxQuery
from store import Collection
from store.boxes import overlaps

SIDES = (768, 672, 576)
KEPT = (36, 100)
_MIN_PHOTOS = 6  # There are fewer validation photos than test photos.


class Resized(OwlVit):
    """The stock model in bfloat16, with its position embeddings interpolated."""

    def __init__(self) -> None:
        super().__init__(DetectorOptions(vocabulary=["unused"]), torch.device("cpu"))
        self._model: Any = OwlViTForObjectDetection.from_pretrained(DEFAULT_WEIGHTS).eval()
        self._model.owlvit.vision_model.bfloat16()
        self._model.layer_norm.bfloat16()

    @torch.inference_mode()
    def candidates(self, batch: Sequence[Prepared]) -> tuple[Tensor, Tensor]:
        (photo,) = batch
        pixels = ((photo.pixels / 255 - PIXEL_MEAN) / PIXEL_DEVIATION).permute(2, 0, 1)[None]
        grid = self._model.image_embedder(pixels.bfloat16(), interpolate_pos_encoding=True)[0].float()
        boxes = self._model.box_predictor(grid.flatten(1, 2), grid, interpolate_pos_encoding=True)
        corners = box_convert(boxes, "cxcywh", "xyxy").clamp(0, 1)
        return grid.flatten(1, 2), corners * torch.tensor([photo.width, photo.height] * 2)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("collection", type=Path)
    parser.add_argument("instances", type=Path)
    parser.add_argument("--work", type=Path, default=Path("build/benchmarks"), help="Keeps the detections.")
    arguments, peer, detector, rows = parser.parse_args(), Peer(), Resized(), []
    with Collection(arguments.collection) as collection:
        photos = [photo for photo in collection.photos() if split_of(photo.identity) == "validation"]
        truth = box_precision.read_true_boxes(arguments.instances, photos)
        boxed = box_precision.boxed_photos(truth)
        photos = [photo for photo in photos if photo.id in boxed]
        queries = [BoxQuery(Mention.alone(name), name, -1) for name in truth if len(truth[name]) >= _MIN_PHOTOS]
        asked = peer.queries([query.mention for query in queries], 0)
        names = peer.queries([Mention.alone(name) for name in read_vocabulary(DEFAULT_VOCABULARY)], 0)

        def figures(found: Candidates) -> str:
            boxes = {photo.id: kept.numpy() for photo, kept in zip(photos, found.boxes, strict=True)}
            covered = [
                np.concatenate([overlaps(true, boxes[at]).max(axis=1) >= 0.5 for at, true in truth[q.category].items()])
                for q in queries
            ]
            precision = box_precision.score_boxes(queries, peer.search(asked, found, boxed), truth).precision_at_10
            return f"{100 * precision:.1f} ({100 * np.mean([hits.mean() for hits in covered]):.0f})"

        for side in SIDES:
            detector.longest_input_side = side
            found = Candidates.detect(detector, collection, photos, arguments.work / str(side))
            pairs = zip(found.tokens, found.boxes, strict=True)
            order = [nms(boxes, peer.logits(names, tokens).amax(dim=0), MAX_OVERLAP) for tokens, boxes in pairs]
            cells = []
            for count in KEPT:
                kept = torch.arange(len(photos))[:, None], torch.stack([best[:count] for best in order])
                cells.append(figures(Candidates(photos, found.tokens[kept], found.boxes[kept])))
            rows.append([f"{side} px", *cells, figures(found)])
    print(f"P@10 (and the share of true boxes that are kept): {len(queries)} classes, {len(photos)} photos.\n")
    table(("Input", *(f"{count} regions" for count in KEPT), "Every box"), rows)


if __name__ == "__main__":
    main()
