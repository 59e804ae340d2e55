"""Fits the model of SigLIP's padding, by making the shortened tower imitate the whole one.

    python -m probe.encoders.image_text.padding_fitting COLLECTION

The texts are the captions of the collection's training photos, and parts of them.
"""

import sys
from collections.abc import Sequence
from random import Random

import numpy as np
import torch
import torch.nn.functional as F
from safetensors import safe_open
from torch import Tensor, nn

from probe.data.splits import split_of
from probe.encoders.image_text.base import TowerShape
from probe.encoders.image_text.padding import SHIPPED, PaddingModel
from probe.encoders.image_text.tower import load_tower
from probe.text.mentions import Mention
from probe.training.fitting import Schedule, fit
from store import Collection
from store.machine.hub import model_folder
from store.progress import Progress, silent
from store.records import IMAGE_TEXT

LONGEST_TEXT = 16
KEPT = 30
_TEXTS_FOR_STATISTICS = 256
_SCHEDULE = Schedule(batch_size=8, learning_rate=1.5e-3, steps=900, cosine_decay=True)


class _Tower:
    """Frozen, with its matrix products in bfloat16."""

    def __init__(self, name: str) -> None:
        folder = model_folder(name)
        self.shape, file = TowerShape.read(folder), safe_open(folder / "model.safetensors", "pt")
        saved = {key.removeprefix("text_model."): file.get_tensor(key) for key in file.keys() if "text_model" in key}  # noqa: SIM118
        self._weights = {
            key: each.bfloat16() if "layers" in key and each.dim() == 2 else each for key, each in saved.items()
        }

    def __call__(self, ids: Tensor, student: "_Student | None" = None) -> tuple[Tensor, list[tuple[Tensor, Tensor]]]:
        """The pooled vectors; and each layer's keys and values, (2, texts, heads, tokens, width), and attention."""
        states = (
            self._weights["embeddings.token_embedding.weight"][ids]
            + self._weights["embeddings.position_embedding.weight"]
        )
        states, seen = states[:, student.kept] if student else states, []
        for layer in range(self.shape.layers):
            name = f"encoder.layers.{layer}"
            normed = self._norm(states, f"{name}.layer_norm1")
            parts = torch.stack([self._linear(normed, f"{name}.self_attn.{part}_proj") for part in "qkv"])
            parts = parts.unflatten(-1, (self.shape.heads, -1)).transpose(2, 3)
            pairs = student.completed(layer, parts[1:]) if student else parts[1:]
            attention = (parts[0] @ pairs[0].mT / parts.shape[-1] ** 0.5).softmax(dim=-1)
            seen.append((pairs, attention))
            states = states + self._linear(
                (attention @ pairs[1]).transpose(1, 2).flatten(2), f"{name}.self_attn.out_proj"
            )
            wide = F.gelu(
                self._linear(self._norm(states, f"{name}.layer_norm2"), f"{name}.mlp.fc1"), approximate="tanh"
            )
            states = states + self._linear(wide, f"{name}.mlp.fc2")
        return self._linear(self._norm(states[:, -1], "final_layer_norm"), "head"), seen

    def _linear(self, inputs: Tensor, name: str) -> Tensor:
        weight = self._weights[f"{name}.weight"]
        return F.linear(inputs.to(weight.dtype), weight).float() + self._weights[f"{name}.bias"]

    def _norm(self, inputs: Tensor, name: str) -> Tensor:
        scale, bias = self._weights[f"{name}.weight"], self._weights[f"{name}.bias"]
        return F.layer_norm(inputs, scale.shape, scale, bias, self.shape.epsilon)


class _Student(nn.Module):
    """Starts from the least-squares prediction of each dropped key and value."""

    def __init__(self, means: Tensor, moments: Tensor, kept: list[int], width: int) -> None:
        super().__init__()
        self.kept, dropped = kept, [at for at in range(moments.shape[-1]) if at not in kept]
        inner = moments[..., kept, :][..., kept]
        ridge = (1e-4 * inner.diagonal(dim1=-2, dim2=-1).mean(dim=-1)[..., None, None] + 1e-9) * torch.eye(len(kept))
        self.mixing = nn.Parameter(
            torch.linalg.solve(inner + ridge, moments[..., kept, :][..., dropped]).mT.float().contiguous()
        )
        self.offsets, self.kept_means = nn.Parameter(means[..., dropped, :]), means[..., kept, :]
        self.correction = nn.Parameter(torch.zeros(width))

    def completed(self, layer: int, pairs: Tensor) -> Tensor:
        mixing, offsets, means = (each[layer, :, None] for each in (self.mixing, self.offsets, self.kept_means))
        return torch.cat([pairs, mixing @ (pairs - means) + offsets], dim=-2)

    @torch.no_grad()
    def model(self) -> PaddingModel:
        mixing = self.mixing.half().float()  # As it is saved, so that the offsets make up for the rounding.
        offsets = self.offsets - mixing @ self.kept_means
        return PaddingModel(np.array(self.kept), mixing.numpy(), offsets.numpy(), self.correction.numpy())


@torch.no_grad()
def _statistics(tower: _Tower, ids: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """Over texts: the keys' and values' means, their covariance between positions, and each position's attention."""
    sums: list[Tensor | float] = [0.0, 0.0, 0.0]
    for batch in ids.split(8):
        pairs, attention = map(torch.stack, zip(*tower(batch)[1], strict=True))
        pairs = pairs.double()
        found = (pairs.sum(2), (pairs @ pairs.mT).sum(2), (attention.mean(3) + attention[:, :, :, -1]).sum(1))
        sums = [total + each / len(ids) for total, each in zip(sums, found, strict=True)]
    means, products, attended = map(torch.as_tensor, sums)
    return means.float(), products - means @ means.mT, attended


def _choose_positions(moments: Tensor, attended: Tensor) -> list[int]:
    """Greedily, the padding that explains most of what the attended values of the rest vary by."""
    left = moments[1:, 1] / moments[1:, 1].diagonal(dim1=-2, dim2=-1).mean(dim=(1, 2))[:, None, None, None]
    forced, kept = [*range(LONGEST_TEXT), moments.shape[-1] - 1], list[int]()
    while len(kept) < KEPT:
        variances = left.diagonal(dim1=-2, dim2=-1) + 1e-4
        gains = ((left.square() * attended[1:, :, :, None]).sum(dim=-2) / variances).sum(dim=(0, 1))
        gains[kept] = -1
        kept.append(at := forced[len(kept)] if len(kept) < len(forced) else int(gains.argmax()))
        left = left - left[..., at, None] * left[..., None, at, :] / variances[..., at, None, None]
    return sorted(kept)


def fit_padding(name: str, texts: Sequence[str], progress: Progress = silent) -> PaddingModel:
    teacher, tower = load_tower(name, "cpu", "auto", shortened=False), _Tower(name)
    windows = [window for text in texts if len((window := teacher.window(Mention.alone(text))).ids) <= LONGEST_TEXT]
    windows = Random(0).sample(windows, min(len(windows), _SCHEDULE.batch_size * (_SCHEDULE.steps or 0)))
    ids = torch.as_tensor(tower.shape.padded(windows, teacher.tokenizer.pad))
    targets = torch.as_tensor(np.array([output.vector for output in teacher.read(windows)]))
    means, moments, attended = _statistics(tower, ids[:_TEXTS_FOR_STATISTICS])
    student = _Student(means, moments, _choose_positions(moments, attended), targets.shape[1])

    def loss_of(batch: Tensor) -> Tensor:
        return (
            (F.normalize(tower(ids[batch], student)[0] + student.correction) - targets[batch])
            .square()
            .sum(dim=1)
            .mean()
        )

    fit(student, loss_of, len(ids), _SCHEDULE, progress=progress)
    return student.model()


def with_parts(captions: Sequence[str]) -> list[str]:
    """Users type shorter texts than captions are."""
    rng, parts = Random(0), []
    for words in (caption.split() for caption in captions[::4]):
        start = rng.randrange(len(words))
        parts.append(" ".join(words[start : start + rng.randint(1, 6)]))
    return [*captions, *parts]


if __name__ == "__main__":
    with Collection(sys.argv[1]) as collection:
        embedder = collection.manifest.embeddings[IMAGE_TEXT].model
        found = [
            text
            for photo in collection.photos()
            if split_of(photo.identity) == "train"
            for text in collection.captions(photo)
        ]
    SHIPPED.mkdir(exist_ok=True)
    fit_padding(embedder, with_parts(found)).save(SHIPPED / f"{model_folder(embedder).name}.safetensors")
