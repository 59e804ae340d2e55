"""Faster R-CNN trained on Visual Genome (Anderson et al. 2018): the method's own detector."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
import torch.nn.functional as F
from numpy.typing import NDArray
from torch import Tensor
from torchvision.ops import clip_boxes_to_image, nms

from indexer.detectors.base import DetectorOptions, Prepared
from indexer.detectors.faster_rcnn_inputs import half_precision, load_strictly, read_state, rgb_pixels
from indexer.detectors.hardware import compute_type
from indexer.detectors.vg_names import visual_genome_names
from indexer.detectors.vg_network import WIDTH, Network, Predictor
from indexer.pictures import Picture
from store import FeatureSpace, Regions
from store.errors import InvalidInputError
from store.files import sha256

# The sizes at which the published features were made.
SHORT_SIDE, LONG_SIDE = 600, 1000
PROPOSALS = 300
_USUAL_REGIONS = 64
_MEAN_BGR = (102.9801, 115.9465, 122.7717)
_OVERLAPS = (0.5, 0.6, 0.7)


class FasterRcnnVg:
    def __init__(self, options: DetectorOptions, device: torch.device) -> None:
        if not options.weights:
            raise InvalidInputError(
                "faster-rcnn-vg needs --weights FILE: the pytorch_model.bin of unc-nlp/frcnn-vg-finetuned. "
                "docs/detectors.md says more."
            )
        path = Path(options.weights)
        self.network = load_network(path).to(device)
        self._names = visual_genome_names(options.vocabulary, None, near=[path.parent])
        self._device, self._dtype = device, compute_type(device, options.precision)
        self._regions = options.regions_in_a_pass or _USUAL_REGIONS
        self.longest_input_side = LONG_SIDE
        self.batch_size = 4 if device.type == "cuda" else 1
        preprocessing = f"{SHORT_SIDE} to {LONG_SIDE} px"
        self.space = FeatureSpace("faster-rcnn-vg", f"sha256:{sha256(path)[:16]}", preprocessing, WIDTH)

    def prepare(self, picture: Picture) -> Prepared:
        pixels = rgb_pixels(picture.image, SHORT_SIDE, LONG_SIDE)
        sides = pixels.shape[1:]
        scale = min(SHORT_SIDE / min(sides), LONG_SIDE / max(sides))
        centred = pixels.flip(0) - torch.tensor(_MEAN_BGR)[:, None, None]
        resized = F.interpolate(centred[None], [int(side * scale + 0.5) for side in sides], mode="bilinear")
        return Prepared(resized, picture.width, picture.height)

    def detect(self, batch: Sequence[Prepared]) -> list[Regions]:
        """One at a time: padding to a neighbour's size would change a photo's features."""
        return [self._detect(photo) for photo in batch]

    @torch.inference_mode()
    def _detect(self, photo: Prepared) -> Regions:
        network, predictor = self.network, self.network.roi_heads.box_predictor
        height, width = photo.pixels.shape[2:]
        with half_precision(self._device, self._dtype):
            grid = network.backbone(photo.pixels.to(self._device)).float()
        proposals, _ = network.proposal_generator(grid, (height, width), PROPOSALS)
        with half_precision(self._device, self._dtype):
            features = network.roi_heads(grid, proposals)
        scores, classes, _, attributes = predictor(features)
        boxes = clip_boxes_to_image(predictor.refine(features, proposals, classes), (height, width))
        kept = choose_boxes(boxes, scores, self._regions)
        boxes = boxes[kept] * boxes.new_tensor([photo.width / width, photo.height / height] * 2)
        objects, adjectives = self._names
        return Regions(
            boxes=boxes.cpu().numpy(),
            confidences=scores[kept].cpu().numpy(),
            labels=tuple(objects[number] for number in classes[kept].tolist()),
            features=features[kept].cpu().numpy(),
            attributes=tuple(adjectives[number] for number in attributes[kept].tolist() if adjectives),
        )


class ClassHead:
    """Labels features that this network made elsewhere."""

    width = WIDTH

    def __init__(self, weights: Path) -> None:
        self._predictor: Predictor = load_network(weights).roi_heads.box_predictor

    @torch.inference_mode()
    def __call__(self, features: NDArray[np.floating]) -> tuple[NDArray[np.generic], ...]:
        """Each region's confidence, class and attribute."""
        scores, classes, _, attributes = self._predictor(torch.tensor(features, dtype=torch.float32))
        return scores.numpy(), classes.numpy(), attributes.numpy()


def load_network(path: Path) -> Network:
    state = read_state(path)
    with torch.device("meta"):  # Spares drawing 65 million random numbers.
        network = Network()
    load_strictly(network.to_empty(device="cpu"), state, path, "the Visual Genome Faster R-CNN")
    return network


def choose_boxes(boxes: Tensor, scores: Tensor, count: int) -> Tensor:
    """The best boxes, as far apart as `count` of them can be. A plain photo may have fewer."""
    for overlap in _OVERLAPS:
        kept: Tensor = nms(boxes, scores, overlap)
        if len(kept) >= count:
            break
    return kept[:count]
