"""torchvision's Faster R-CNN. A region's feature is the box head's output for the proposal behind its detection."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import torch
from torch import Tensor
from torchvision.models import get_model, get_model_weights
from torchvision.ops import batched_nms, clip_boxes_to_image, remove_small_boxes

from indexer.detectors.base import DetectorOptions, Prepared
from indexer.detectors.faster_rcnn_inputs import half_precision, load_strictly, read_state, rgb_pixels
from indexer.detectors.hardware import compute_type
from indexer.pictures import Picture
from store import FeatureSpace, Regions
from store.errors import InvalidInputError, UnavailableError
from store.files import sha256

# The first is the default.
MODELS = ("resnet50_fpn_v2", "resnet50_fpn", "mobilenet_v3_large_fpn", "mobilenet_v3_large_320_fpn")
_CLASS_BIAS = "roi_heads.box_predictor.cls_score.bias"


class FasterRcnn:
    def __init__(self, options: DetectorOptions, device: torch.device) -> None:
        path = _weights_file(options.weights or MODELS[0])
        state, digest = read_state(path), sha256(path)
        if _CLASS_BIAS not in state or "proposal_generator.rpn_head.conv.bias" in state:
            raise InvalidInputError(
                f"{path} does not hold a torchvision Faster R-CNN. For Visual Genome's, use --detector faster-rcnn-vg."
            )
        name, classes = _architecture(state, path, digest), len(state[_CLASS_BIAS])
        self._names = _class_names(options.vocabulary, classes)
        # Without weights_backbone=None, torchvision would download an ImageNet backbone.
        self.model: Any = get_model(f"fasterrcnn_{name}", weights=None, weights_backbone=None, num_classes=classes)
        load_strictly(self.model, state, path, f"torchvision's fasterrcnn_{name}")
        if digest.startswith(_published_hash("resnet50_fpn")):  # As torchvision does, for this one file.
            for module in self.model.modules():
                if isinstance(module, torch.nn.BatchNorm2d):
                    module.eps = torch.finfo(torch.float32).tiny  # Zero, in effect; BatchNorm2d refuses zero itself.
        self.model.to(device)
        self._device, self._dtype = device, compute_type(device, options.precision)
        self._regions = options.regions_in_a_pass or self.model.roi_heads.detections_per_img
        self._sides = (self.model.transform.min_size[-1], self.model.transform.max_size)
        self.longest_input_side: int = self._sides[1]
        self.batch_size = 4 if device.type == "cuda" else 1
        preprocessing = f"{name}, {self._sides[0]} to {self._sides[1]} px"
        width = self.model.roi_heads.box_predictor.cls_score.in_features
        self.space = FeatureSpace("faster-rcnn", f"sha256:{digest[:16]}", preprocessing, width)

    def prepare(self, picture: Picture) -> Prepared:
        return Prepared(rgb_pixels(picture.image, *self._sides), picture.width, picture.height)

    def detect(self, batch: Sequence[Prepared]) -> list[Regions]:
        """One at a time: padding to a neighbour's size would change a photo's features."""
        return [self._detect(photo) for photo in batch]

    @torch.inference_mode()
    def _detect(self, photo: Prepared) -> Regions:
        model, heads = self.model, self.model.roi_heads
        images, _ = model.transform([photo.pixels.to(self._device) / 255])
        with half_precision(self._device, self._dtype):
            maps = model.backbone(images.tensors)
        maps = {level: values.float() for level, values in maps.items()}
        proposals, _ = model.rpn(images, maps)  # In float32, since half precision cannot tell pixels apart.
        with half_precision(self._device, self._dtype):
            features = heads.box_head(heads.box_roi_pool(maps, proposals, images.image_sizes)).float()
        height, width = images.image_sizes[0]
        rows, classes, boxes, scores = self._select(features, proposals, (height, width))
        return Regions(
            boxes=(boxes * boxes.new_tensor([photo.width / width, photo.height / height] * 2)).cpu().numpy(),
            confidences=scores.cpu().numpy(),
            labels=tuple(self._names[number] for number in classes.tolist()),
            features=features[rows].cpu().numpy(),
        )

    def _select(self, features: Tensor, proposals: list[Tensor], size: tuple[int, int]) -> tuple[Tensor, ...]:
        """The stock selection, but keeping each detection's proposal. Classes count from after the background."""
        heads = self.model.roi_heads
        logits, deltas = heads.box_predictor(features)
        scores = logits.softmax(dim=-1)[:, 1:]
        rows, classes = torch.where(scores > heads.score_thresh)
        own_deltas = deltas.unflatten(1, (-1, 4))[rows, classes + 1]
        boxes = clip_boxes_to_image(heads.box_coder.decode_single(own_deltas, proposals[0][rows]), size)
        scores = scores[rows, classes]
        kept = remove_small_boxes(boxes, min_size=1e-2)
        kept = kept[batched_nms(boxes[kept], scores[kept], classes[kept], heads.nms_thresh)[: self._regions]]
        return rows[kept], classes[kept], boxes[kept], scores[kept]


def _published(name: str) -> Any:
    return get_model_weights(f"fasterrcnn_{name}")["DEFAULT"]


def _published_hash(name: str) -> str:
    """torchvision ends a file's name with the start of its SHA-256."""
    return Path(_published(name).url).stem.rpartition("-")[2]


def _weights_file(weights: str) -> Path:
    """A name leads to torchvision's own cache, so that a name and its file are one feature space."""
    name = weights.removeprefix("fasterrcnn_")
    if name not in MODELS:
        if not Path(weights).is_file():
            raise InvalidInputError(f"--weights {weights} is neither a file nor one of: {', '.join(MODELS)}.")
        return Path(weights)
    url = _published(name).url
    path = Path(torch.hub.get_dir(), "checkpoints", Path(url).name)
    if not path.is_file():
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            torch.hub.download_url_to_file(url, str(path), hash_prefix=_published_hash(name))
        except (OSError, RuntimeError) as error:
            raise UnavailableError(
                f"{url} cannot be downloaded ({error}). Fetch it another way and pass --weights FILE."
            ) from error
    return path


def _architecture(state: dict[str, Tensor], path: Path, digest: str) -> str:
    if "backbone.body.layer1.0.conv1.weight" in state:
        return "resnet50_fpn" if "roi_heads.box_head.fc6.weight" in state else "resnet50_fpn_v2"
    # The two MobileNets have the same tensors, and differ in the size of their input.
    small = "mobilenet_v3_large_320_fpn"
    return small if digest.startswith(_published_hash(small)) or "320_fpn" in path.name else "mobilenet_v3_large_fpn"


def _class_names(vocabulary: list[str] | None, classes: int) -> list[str]:
    names = vocabulary or _published(MODELS[0]).meta["categories"]
    has_background = len(names) == classes and (names[0].startswith("_") or names[0].lower() in ("background", "bg"))
    if has_background or len(names) == classes - 1:
        return list(names[-(classes - 1) :])
    raise InvalidInputError(
        f"These weights tell {classes - 1} classes from the background, but the vocabulary has {len(names)} names. "
        "Pass --vocabulary FILE with one name for each class, in the order of their numbers."
    )
