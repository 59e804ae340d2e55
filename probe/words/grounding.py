"""Visual grounding: one linear map of frozen word vectors, learned by predicting photos from their captions.

The design follows Shahmohammadi et al. 2022 and, for several languages, Mohammed et al. 2022.
"""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import regex
import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import pack_sequence

from probe.training.fitting import Schedule, fit
from probe.training.losses import LOSSES
from probe.training.lstm import LstmProbe
from probe.words.sources import VectorSource
from probe.words.targets import Targets
from store.errors import InvalidInputError
from store.progress import Progress, silent
from store.records import Floats

SCHEDULE = Schedule(batch_size=256, learning_rate=1e-3, epochs=20, patience=5, optimizer="nadam")
MAX_WORDS = 10_000
_LONGEST = 100
_WORD = regex.compile(r"\w+")


@dataclass(frozen=True, eq=False)
class Language:
    """Each caption is a list of rows of `vectors`, and describes the photo with that row of the targets."""

    name: str
    vectors: Floats
    captions: list[list[int]]
    photos: list[int]
    token_coverage: float


@dataclass(frozen=True, eq=False)
class Grounding:
    """A grounded vector is `textual @ alignment`. `explained` is the share of held-out photos' variance predicted."""

    alignment: Floats
    explained: dict[str, float]
    steps: int
    best_step: int


def tokenize(caption: str) -> list[str]:
    return _WORD.findall(caption)[:_LONGEST]


def prepare_language(name: str, captions: Sequence[Sequence[str]], source: VectorSource) -> Language:
    """`captions` has a list for each photo. Words that are rare, or that the source lacks, are dropped."""
    tokenized = [(photo, tokenize(caption)) for photo, texts in enumerate(captions) for caption in texts]
    counts = Counter(word for _, words in tokenized for word in words)
    found = source.look_up(counts).vectors
    kept = [word for word, _ in counts.most_common() if word in found][:MAX_WORDS]
    if not kept:
        raise InvalidInputError(f"{source.name} has no word of the '{name}' captions. Are they of one language?")
    row_of = {word: row for row, word in enumerate(kept)}
    rows = [(photo, [row_of[word] for word in words if word in row_of]) for photo, words in tokenized]
    return Language(
        name,
        np.stack([found[word] for word in kept]),
        [words for _, words in rows if words],
        [photo for photo, words in rows if words],
        sum(counts[word] for word in kept) / counts.total(),
    )


class Grounder(nn.Module):
    """The alignment is shared, and each language has its own LSTM. It starts as the identity: the textual vectors."""

    def __init__(self, languages: Sequence[Language], visual_width: int, units: int, device: str) -> None:
        super().__init__()
        width = languages[0].vectors.shape[1]
        self.alignment = nn.Parameter(torch.eye(width))
        self.probes = nn.ModuleList(LstmProbe(width, visual_width, units) for _ in languages)
        # Scaling a language changes no cosine, and lets one learning rate serve GloVe and fastText alike.
        self._tables = [torch.as_tensor(each.vectors / each.vectors.std(), device=device) for each in languages]

    def forward(self, language: int, captions: list[Tensor]) -> Tensor:
        probe = self.probes[language]
        assert isinstance(probe, LstmProbe)
        packed = pack_sequence([caption.to(self.alignment.device) for caption in captions], enforce_sorted=False)
        words, places = packed.data.unique(return_inverse=True)
        aligned = (self._tables[language][words] @ self.alignment).index_select(0, places)
        predicted: Tensor = probe.linear(probe.lstm(packed._replace(data=aligned))[1][0][0])
        return predicted


def ground(
    languages: Sequence[Language],
    targets: Targets,
    schedule: Schedule = SCHEDULE,
    units: int = 512,
    device: str = "cpu",
    stop_early: bool = True,
    progress: Progress = silent,
) -> Grounding:
    """A batch mixes the languages' captions, and its loss is the sum of their mean squared errors."""
    _check(languages, targets)
    torch.manual_seed(schedule.seed)
    model = Grounder(languages, targets.features.shape[1], units, device).to(device)
    features = torch.as_tensor(targets.features, device=device)
    training: list[tuple[int, Tensor, int]] = []
    validation: list[tuple[int, Tensor, int]] = []
    for place, language in enumerate(languages):
        for caption, photo in zip(language.captions, language.photos, strict=True):
            (validation if targets.held_out[photo] else training).append((place, torch.tensor(caption), photo))

    def predictions(examples: Sequence[tuple[int, Tensor, int]]) -> Mapping[int, tuple[Tensor, Tensor]]:
        groups = {place: [each for each in examples if each[0] == place] for place in range(len(languages))}
        return {
            place: (model(place, [each[1] for each in group]), features[[each[2] for each in group]])
            for place, group in groups.items()
            if group
        }

    def loss_of(batch: Tensor) -> Tensor:
        pairs = predictions([training[row] for row in batch.tolist()]).values()
        return torch.stack([LOSSES["mse"](*pair) for pair in pairs]).sum()

    @torch.no_grad()
    def explained() -> dict[str, float]:
        errors, variances = np.zeros((2, len(languages)))
        for start in range(0, len(validation), 1024):
            for place, (predicted, true) in predictions(validation[start : start + 1024]).items():
                errors[place] += float((predicted - true).square().sum())
                variances[place] += float(true.square().sum())
        return {each.name: float(share) for each, share in zip(languages, 1 - errors / variances, strict=True)}

    validate = (lambda: sum(explained().values())) if stop_early else None
    fitted = fit(model, loss_of, len(training), schedule, validate, progress)
    alignment = model.alignment.detach().cpu().numpy()
    if not np.isfinite(alignment).all():
        raise InvalidInputError("Training diverged. Lower --learning-rate.")
    return Grounding(alignment, explained(), fitted.steps, fitted.best_step)


def _check(languages: Sequence[Language], targets: Targets) -> None:
    widths = {language.name: language.vectors.shape[1] for language in languages}
    if len(set(widths.values())) > 1:
        raise InvalidInputError(f"Languages share one alignment, so their vectors need one width, not {widths}.")
    for language in languages:
        if len(set(targets.held_out[language.photos].tolist())) < 2:
            raise InvalidInputError(
                f"Too few photos have '{language.name}' captions to both train and validate. Add captioned photos."
            )
