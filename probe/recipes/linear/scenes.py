"""Learning which photo a caption describes. This is what finds that cat, and not just any cat."""

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn

from probe.training.fitting import Schedule, fit
from probe.training.linear import ridge
from store.progress import Progress
from store.records import Floats, Ids

WIDTH = 96
_TEMPERATURE = 0.07
_EXTRA_NEGATIVES = 2048


class _Scenes(nn.Module):
    """Starts from the ridge solution, cut down to its strongest directions."""

    def __init__(self, captions: Floats, photos: Floats, photo_of: Ids) -> None:
        super().__init__()
        start = ridge(captions, photos[photo_of], 0.3)
        predicted = captions[:5000] @ start
        axes = np.linalg.eigh(predicted.T @ predicted)[1][:, ::-1][:, :WIDTH].copy()
        length = np.linalg.norm(predicted @ axes, axis=1).mean() + 1e-9
        # Adam moves every weight by about as much, so this sets how fast each side learns.
        self.caption_map = nn.Parameter(torch.as_tensor(15 * start @ axes / length))
        self.scene_map = nn.Parameter(torch.as_tensor(axes))

    def forward(self, captions: Tensor, photos: Tensor) -> Tensor:
        text = F.normalize(F.dropout(captions, 0.3, self.training) @ self.caption_map, dim=1)
        return text @ F.normalize(F.dropout(photos, 0.2, self.training) @ self.scene_map, dim=1).T


def fit_scenes(
    captions: Floats, photos: Floats, photo_of: Ids, seed: int, device: str, progress: Progress
) -> tuple[Floats, Floats, int]:
    """The maps of standardised captions and of photos into one space, by InfoNCE; and the steps taken."""
    model = _Scenes(captions, photos, photo_of).to(device)
    text, scenes, owners = (torch.as_tensor(array, device=device) for array in (captions, photos, photo_of))

    def loss_of(batch: Tensor) -> Tensor:
        others = torch.randperm(len(scenes))[:_EXTRA_NEGATIVES].to(device)
        candidates, places = torch.cat([owners[batch], others]).unique(return_inverse=True)
        return F.cross_entropy(model(text[batch], scenes[candidates]) / _TEMPERATURE, places[: len(batch)])

    fitted = fit(model, loss_of, len(captions), Schedule(512, 1e-3, epochs=6, seed=seed), progress=progress)
    return model.caption_map.detach().cpu().numpy(), model.scene_map.detach().cpu().numpy(), fitted.steps
