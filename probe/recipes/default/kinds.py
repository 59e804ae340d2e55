"""Learning which regions a word means: a map from the word's inputs to the look and scene blocks of its query."""

from dataclasses import dataclass, replace

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn

from probe.examples import Examples
from probe.fitting import Fitted, Schedule, fit
from probe.folding import ridge
from probe.judging import search_score
from probe.model import unit
from store.progress import Progress
from store.records import Floats

_SHARPNESS = 2.5
_DROPOUT = 0.2
SCHEDULE = Schedule(batch_size=64, learning_rate=3e-4, epochs=12, patience=3)


@dataclass(frozen=True, eq=False)
class Material:
    """For each mention its standardised inputs; for each photo its regions' blocks, padded."""

    examples: Examples
    words: Floats
    regions: np.ndarray


def ridge_map(material: Material, look_width: int, scene_width: int) -> Floats:
    """In closed form, towards the mean look of the regions that each mention may mean."""
    examples = material.examples
    confidences = examples.padded([regions.confidences.clip(1e-3, 1) for regions in examples.regions])
    weights = examples.meant * confidences[examples.photo_of] ** 2
    usable = np.flatnonzero(weights.any(axis=1))
    looks = material.regions[:, :, -1 - scene_width - look_width : -1 - scene_width]
    targets = unit(np.array([weights[row] @ looks[examples.photo_of[row]].astype(np.float32) for row in usable]))
    return np.pad(ridge(material.words[usable], targets, 0.3), ((0, 0), (0, scene_width)))


class _Kinds(nn.Module):
    def __init__(self, start: Floats) -> None:
        super().__init__()
        self.word_map = nn.Parameter(torch.tensor(start))

    def forward(self, material: Material, mentions: np.ndarray, photos: np.ndarray) -> Tensor:
        """Scores of shape (mentions, photos, regions)."""
        arrays = (material.words[mentions], material.regions[photos])
        words, regions = (torch.as_tensor(array, device=self.word_map.device).float() for array in arrays)
        queries = F.pad(F.dropout(words, _DROPOUT, self.training) @ self.word_map, (0, 1), value=1)
        return (queries @ regions.flatten(0, 1).T).unflatten(1, regions.shape[:2])


def refine(
    start: Floats, training: Material, validation: Material | None, seed: int, device: str, progress: Progress
) -> tuple[Floats, Fitted]:
    """By InfoNCE, in which any region that the mention may mean is right, and the best-scoring one counts most.

    Every region of the batch's other photos is a negative, unless their captions use the same word.
    """
    examples, model = training.examples, _Kinds(start).to(device)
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
        best = own_scores.masked_fill(~torch.as_tensor(examples.meant[mentions], device=device), -1e4).logsumexp(1)
        return F.softplus(scores.masked_fill(~negative, -1e4).flatten(1).logsumexp(1) - best).mean()

    def validate() -> float:
        assert validation
        scores = model(validation, np.arange(len(validation.examples)), np.arange(len(validation.regions)))
        return search_score(scores.flatten(1).cpu().numpy(), validation.examples)

    schedule = replace(SCHEDULE, seed=seed)
    fitted = fit(model, loss_of, len(named), schedule, validate if validation else None, progress)
    return model.word_map.detach().cpu().numpy(), fitted
