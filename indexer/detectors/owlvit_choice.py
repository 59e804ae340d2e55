"""Which of OWL-ViT's boxes are worth storing: those with a fair chance of being some thing's best box.

The chance is a logistic model of evidence that names no class. `python -m tools.fitting.choosing` fits its weights.
"""

from typing import NamedTuple

import torch
from torch import Tensor
from torchvision.ops import box_iou, nms

# Loose on purpose: which of two overlapping boxes is the better one depends on the word, so search decides.
MAX_OVERLAP = 0.7
FEWEST, MOST = 32, 300
_AGREEING = 0.6  # Two tokens agree on a box at this overlap.


class Candidates(NamedTuple):
    """A row for each token of a picture. `boxes` are shares of 1, and `cells` count along the rows of the grid."""

    tokens: Tensor
    cells: Tensor
    boxes: Tensor
    logits: Tensor  # For the name that fits best,
    names: Tensor  # and that name's number.
    grid_side: int


class BoxEvidence(NamedTuple):
    """A value for each box."""

    logit: Tensor  # For its best name.
    best_logit: Tensor  # The picture's highest. Where all are low, the detector is unsure of the view, not of the box.
    overlap_squared: Tensor  # With a more confident box.
    log_votes: Tensor  # How many tokens give this box.
    log_distance: Tensor  # From the token's own cell to the box's centre, in cells.


WEIGHTS = BoxEvidence(*torch.tensor([1.43, -0.32, -3.06, 0.59, -0.28]))
LEAST_WORTH = -4.56  # Keeps 86 boxes of an everyday photo, on average.
_UNSURE = -1.5  # Where the best logit is lower than this, all count as if it were not.


def distinct(found: Candidates) -> tuple[Tensor, Tensor]:
    """The rows of the distinct boxes, most confident first, and their (rows, evidence)."""
    boxes, logits, side = found.boxes, found.logits, found.grid_side
    rows = nms(boxes, logits, MAX_OVERLAP)
    overlaps, own = box_iou(boxes[rows], boxes).nan_to_num(), logits[rows]
    cells = torch.stack([found.cells[rows] % side, found.cells[rows] // side], dim=1) + 0.5
    evidence = BoxEvidence(
        own,
        logits.max().expand(len(rows)),
        (overlaps * (logits > own[:, None])).amax(dim=1).square(),
        (overlaps > _AGREEING).sum(dim=1).clamp(min=1).log(),
        ((side * (boxes[rows, :2] + boxes[rows, 2:]) / 2 - cells).norm(dim=1) + 0.2).log(),
    )
    return rows, torch.stack(evidence, dim=1)


def chosen(found: Candidates, count: int | None) -> Tensor:
    """The rows of that many boxes, or of as many as the picture needs, most confident first."""
    rows, evidence = distinct(found)
    worth = evidence @ torch.stack(WEIGHTS).to(evidence)
    worth += (WEIGHTS.logit + WEIGHTS.best_logit).item() * (_UNSURE - found.logits.max()).clamp(min=0)
    count = count or min(max(int((worth >= LEAST_WORTH).sum()), FEWEST), MOST)
    return rows[worth.argsort(descending=True, stable=True)[:count].sort().values]
