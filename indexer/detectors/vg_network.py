"""The bottom-up attention network: ResNet-101 C4. Its modules are named as in the published state dict."""

from collections import OrderedDict

import torch
import torch.nn.functional as F
from torch import Tensor, nn
from torchvision.models.detection._utils import BoxCoder
from torchvision.ops import FrozenBatchNorm2d, clip_boxes_to_image, nms, roi_pool

CLASSES = 1600
ATTRIBUTES = 400
WIDTH = 2048
_STRIDE = 16
_ANCHORS = 12
_CANDIDATES = 6000
_PROPOSAL_OVERLAP = 0.7
_BOXES_PER_CHUNK = 32  # All 300 at once would take 482 MB for each activation of res5.


class _Conv(nn.Conv2d):
    def __init__(self, inputs: int, outputs: int, size: int, stride: int = 1, dilation: int = 1) -> None:
        super().__init__(inputs, outputs, size, stride, size // 2 * dilation, dilation, bias=False)
        self.norm = FrozenBatchNorm2d(outputs)

    def forward(self, values: Tensor) -> Tensor:
        norm = self.norm
        return F.batch_norm(super().forward(values), norm.running_mean, norm.running_var, norm.weight, norm.bias)


class _Bottleneck(nn.Module):
    """Unlike in torchvision's ResNet, the first convolution carries the stride."""

    def __init__(self, inputs: int, outputs: int, stride: int, dilation: int) -> None:
        super().__init__()
        self.conv1 = _Conv(inputs, outputs // 4, 1, stride)
        self.conv2 = _Conv(outputs // 4, outputs // 4, 3, dilation=dilation)
        self.conv3 = _Conv(outputs // 4, outputs, 1)
        self.shortcut = _Conv(inputs, outputs, 1, stride) if inputs != outputs else nn.Identity()

    def forward(self, values: Tensor) -> Tensor:
        return self.conv3(self.conv2(self.conv1(values).relu_()).relu_()).add_(self.shortcut(values)).relu_()


def _stage(blocks: int, inputs: int, outputs: int, stride: int = 1, dilation: int = 1) -> nn.Sequential:
    rest = (_Bottleneck(outputs, outputs, 1, dilation) for _ in range(blocks - 1))
    return nn.Sequential(_Bottleneck(inputs, outputs, stride, dilation), *rest)


def _named(**modules: nn.Module) -> nn.Sequential:
    return nn.Sequential(OrderedDict(modules))


class Proposer(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.anchor_generator = nn.ModuleDict({"cell_anchors": nn.ParameterList([torch.empty(_ANCHORS, 4)])})
        self.rpn_head = nn.ModuleDict(
            {
                "conv": nn.Conv2d(1024, 512, 3, padding=1),
                "objectness_logits": nn.Conv2d(512, _ANCHORS, 1),
                "anchor_deltas": nn.Conv2d(512, 4 * _ANCHORS, 1),
            }
        )

    def forward(self, grid: Tensor, size: tuple[int, int], count: int) -> tuple[Tensor, Tensor]:
        """The best boxes and their objectness. Everything is flattened by row, then column, then anchor."""
        hidden = self.rpn_head["conv"](grid).relu_()
        logits = self.rpn_head["objectness_logits"](hidden).permute(0, 2, 3, 1).flatten()
        deltas = self.rpn_head["anchor_deltas"](hidden).permute(0, 2, 3, 1).reshape(-1, 4)
        y, x = torch.meshgrid(*(torch.arange(side, device=grid.device) for side in grid.shape[2:]), indexing="ij")
        (cell,) = self.anchor_generator.parameters()
        anchors = (_STRIDE * torch.stack([x, y, x, y], dim=-1)[:, :, None] + cell).reshape(-1, 4)
        logits, best = logits.topk(min(_CANDIDATES, len(logits)))
        boxes = clip_boxes_to_image(BoxCoder((1, 1, 1, 1)).decode_single(deltas[best], anchors[best]), size)
        real = (boxes[:, 2:] > boxes[:, :2]).all(dim=1)
        boxes, logits = boxes[real], logits[real]
        kept = nms(boxes, logits, _PROPOSAL_OVERLAP)[:count]
        return boxes[kept], logits[kept]


class Predictor(nn.Module):
    """The last class is the background, and the last attribute is none."""

    def __init__(self) -> None:
        super().__init__()
        self.cls_score = nn.Linear(WIDTH, CLASSES + 1)
        self.bbox_pred = nn.Linear(WIDTH, 4 * CLASSES)
        self.cls_embedding = nn.Embedding(CLASSES + 1, 256)
        self.fc_attr = nn.Linear(WIDTH + 256, 512)
        self.attr_score = nn.Linear(512, ATTRIBUTES + 1)

    def forward(self, features: Tensor) -> tuple[Tensor, Tensor, Tensor, Tensor]:
        """The best class's probability and number, then the best attribute's."""
        logits = self.cls_score(features)
        hidden = self.fc_attr(torch.cat([features, self.cls_embedding(logits.argmax(dim=1))], dim=1)).relu_()
        scores, classes = logits.softmax(dim=1)[:, :CLASSES].max(dim=1)
        attribute_scores, attributes = self.attr_score(hidden)[:, :ATTRIBUTES].softmax(dim=1).max(dim=1)
        return scores, classes, attribute_scores, attributes

    def refine(self, features: Tensor, proposals: Tensor, classes: Tensor) -> Tensor:
        deltas = self.bbox_pred(features).unflatten(1, (CLASSES, 4))[torch.arange(len(classes)), classes]
        boxes: Tensor = BoxCoder((10, 10, 5, 5)).decode_single(deltas, proposals)
        return boxes


class Heads(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.res5 = _stage(3, 1024, WIDTH, dilation=2)
        self.box_predictor = Predictor()

    def forward(self, grid: Tensor, boxes: Tensor) -> Tensor:
        """Each box's feature."""
        pooled = (roi_pool(grid, [chunk], 14, 1 / _STRIDE) for chunk in boxes.split(_BOXES_PER_CHUNK))
        return torch.cat([self.res5(chunk).float().mean(dim=(2, 3)) for chunk in pooled])


class Network(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.backbone = _named(
            stem=_named(conv1=_Conv(3, 64, 7, 2), relu=nn.ReLU(), pool=nn.MaxPool2d(3, 2, ceil_mode=True)),
            res2=_stage(3, 64, 256),
            res3=_stage(4, 256, 512, stride=2),
            res4=_stage(23, 512, 1024, stride=2),
        )
        self.proposal_generator = Proposer()
        self.roi_heads = Heads()
