"""Learning which regions a word means. With a text tower, this is a correction to the detector's own score."""

from dataclasses import dataclass

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn

from probe.examples import Examples
from probe.fitting import Fitted, Schedule, fit
from probe.folding import ridge
from probe.judging import search_score
from store.progress import Progress
from store.records import Floats

_SHARPNESS = 2.5  # Scores are in OWL-ViT's logits, whose log-odds of being right rise this fast.


@dataclass(frozen=True)
class Setting:
    start_scale: float
    learning_rate: float
    epochs: int
    dropout: float = 0.2


WITH_TOWER = Setting(start_scale=1.0, learning_rate=1e-4, epochs=4)
WITHOUT_TOWER = Setting(start_scale=12.0, learning_rate=3e-4, epochs=12)


@dataclass(frozen=True, eq=False)
class Material:
    """For each mention its standardised inputs and its prompt; for each photo its regions' blocks, padded."""

    examples: Examples
    words: Floats
    prompts: Floats
    regions: np.ndarray


class _Kinds(nn.Module):
    def __init__(self, start: Floats, dropout: float) -> None:
        super().__init__()
        self.word_map, self.dropout = nn.Parameter(torch.as_tensor(start)), dropout

    def forward(self, material: Material, mentions: np.ndarray, photos: np.ndarray) -> Tensor:
        """Scores of shape (mentions, photos, regions)."""
        arrays = (material.words[mentions], material.prompts[mentions], material.regions[photos])
        words, prompts, regions = (torch.as_tensor(array, device=self.word_map.device).float() for array in arrays)
        learned = F.dropout(words, self.dropout, self.training) @ self.word_map
        queries = torch.cat([prompts, learned, torch.ones_like(learned[:, :1])], dim=1)
        return (queries @ regions.flatten(0, 1).T).unflatten(1, regions.shape[:2])


def fit_kinds(
    training: Material, validation: Material | None, scene_width: int, seed: int, device: str, progress: Progress
) -> tuple[Floats, Fitted]:
    """The map from a word's inputs to the look and scene blocks of its query.

    The loss is InfoNCE in which any region that the mention may mean is right, and the best-scoring one counts
    most. Every region of the batch's other photos is a negative, unless their captions use the same word.
    """
    examples, has_tower = training.examples, training.prompts.shape[1] > 0
    setting = WITH_TOWER if has_tower else WITHOUT_TOWER
    model = _Kinds(setting.start_scale * _ridge_start(training, scene_width), setting.dropout).to(device)
    # The tower already knows which region a word means, also where the label is another name for it.
    right = examples.present[examples.photo_of] if has_tower else examples.meant
    named = np.unique(examples.photo_of)

    def loss_of(batch: Tensor) -> Tensor:
        photos = np.sort(named[batch.numpy()])
        mentions = np.flatnonzero(np.isin(examples.photo_of, photos))
        own, words = np.searchsorted(photos, examples.photo_of[mentions]), examples.categories[mentions]
        uses_word = np.zeros((words.max() + 1, len(photos)), dtype=bool)
        uses_word[words, own] = True
        negative = torch.as_tensor(~uses_word[words][:, :, None] & examples.present[photos], device=device)
        scores = _SHARPNESS * model(training, mentions, photos)
        own_scores = scores[torch.arange(len(mentions)), torch.as_tensor(own)]
        best = own_scores.masked_fill(~torch.as_tensor(right[mentions], device=device), -1e4).logsumexp(1)
        return F.softplus(scores.masked_fill(~negative, -1e4).flatten(1).logsumexp(1) - best).mean()

    def validate() -> float:
        assert validation
        scores = model(validation, np.arange(len(validation.examples)), np.arange(len(validation.regions)))
        return search_score(scores.flatten(1).cpu().numpy(), validation.examples)

    schedule = Schedule(64, setting.learning_rate, epochs=setting.epochs, patience=3, seed=seed)
    fitted = fit(model, loss_of, len(named), schedule, validate if validation else None, progress)
    return model.word_map.detach().cpu().numpy(), fitted


def _ridge_start(material: Material, scene_width: int) -> Floats:
    """Towards the mean look of the regions that each mention may mean."""
    examples, first = material.examples, material.prompts.shape[1]
    weights = (
        examples.meant
        * examples.padded([r.confidences.clip(1e-3, 1) ** 2 for r in examples.regions])[examples.photo_of]
    )
    usable = np.flatnonzero(weights.any(axis=1))
    looks = material.regions[:, :, first : -1 - scene_width]
    targets = np.array([weights[row] @ looks[examples.photo_of[row]].astype(np.float32) for row in usable])
    targets /= np.linalg.norm(targets, axis=1, keepdims=True) + 1e-9
    return np.pad(ridge(material.words[usable], targets, 0.3), ((0, 0), (0, scene_width)))
