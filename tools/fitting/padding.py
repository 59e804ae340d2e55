"""Fits the model of SigLIP's padding by least squares, so that the shortened tower imitates the whole one.

    python -m tools.fitting.padding COLLECTION

The texts are the captions of the collection's training photos, and parts of them.
"""

import sys
from collections.abc import Sequence
from pathlib import Path
from random import Random

import numpy as np
import torch
import torch.nn.functional as F
from safetensors import safe_open
from torch import Tensor

from probe.data.splits import split_of
from probe.encoders.image_text.base import TowerShape
from probe.encoders.image_text.padding import SHIPPED, PaddingModel
from probe.encoders.image_text.tower import load_tower
from probe.text.mentions import Mention
from store import Collection
from store.machine.hub import model_folder
from store.records import IMAGE_TEXT

LONGEST_TEXT = 16  # Tokens. A longer text goes through the whole tower.
KEPT = 38  # The positions that are computed, of SigLIP's 64.
_TEXTS = 256


class _LayeredTower:
    """SigLIP's text tower, a step at a time. `pairs` are keys and values: (2, texts, heads, tokens, width)."""

    def __init__(self, name: str) -> None:
        folder = model_folder(name)
        self.shape, self._file = TowerShape.read(folder), safe_open(folder / "model.safetensors", "pt")

    def embedded(self, ids: Tensor) -> Tensor:
        return self._weight("embeddings.token_embedding.weight")[ids] + self._weight(
            "embeddings.position_embedding.weight"
        )

    def queries_and_pairs(self, states: Tensor, layer: int) -> tuple[Tensor, Tensor]:
        normed = self._norm(states, f"encoder.layers.{layer}.layer_norm1")
        parts = torch.stack([self._linear(normed, f"encoder.layers.{layer}.self_attn.{part}_proj") for part in "qkv"])
        parts = parts.unflatten(-1, (self.shape.heads, -1)).transpose(2, 3)
        return parts[0], parts[1:]

    def advanced(self, states: Tensor, layer: int, queries: Tensor, pairs: Tensor) -> tuple[Tensor, Tensor]:
        """The next layer's states, and this layer's attention."""
        name, attention = f"encoder.layers.{layer}", (queries @ pairs[0].mT / queries.shape[-1] ** 0.5).softmax(dim=-1)
        states = states + self._linear((attention @ pairs[1]).transpose(1, 2).flatten(2), f"{name}.self_attn.out_proj")
        wide = F.gelu(self._linear(self._norm(states, f"{name}.layer_norm2"), f"{name}.mlp.fc1"), approximate="tanh")
        return states + self._linear(wide, f"{name}.mlp.fc2"), attention

    def pooled(self, states: Tensor) -> Tensor:
        return self._linear(self._norm(states[:, -1], "final_layer_norm"), "head")

    def _weight(self, name: str) -> Tensor:
        weight: Tensor = self._file.get_tensor(f"text_model.{name}")
        return weight

    def _linear(self, inputs: Tensor, name: str) -> Tensor:
        return F.linear(inputs, self._weight(f"{name}.weight"), self._weight(f"{name}.bias"))

    def _norm(self, inputs: Tensor, name: str) -> Tensor:
        scale = self._weight(f"{name}.weight")
        return F.layer_norm(inputs, scale.shape, scale, self._weight(f"{name}.bias"), self.shape.epsilon)


def _whole_pass(tower: _LayeredTower, ids: Tensor) -> tuple[list[Tensor], Tensor, Tensor]:
    """Each layer's pairs; the attention that each position gets, (layers, heads, tokens); and the pooled vectors."""
    states, pairs, attended = tower.embedded(ids), [], []
    for layer in range(tower.shape.layers):
        queries, found = tower.queries_and_pairs(states, layer)
        states, attention = tower.advanced(states, layer, queries, found)
        pairs.append(found.half())
        attended.append((attention.mean(dim=2) + attention[:, :, -1]).mean(dim=0))
    return pairs, torch.stack(attended), tower.pooled(states)


def _covariance(one: Tensor, other: Tensor) -> Tensor:
    """Between the positions of two pairs, over texts and channels: (2, heads, tokens, tokens)."""
    one, other = (each.float() - each.float().mean(dim=1, keepdim=True) for each in (one, other))
    return (one @ other.mT).double().mean(dim=1)


def _choose_positions(pairs: Sequence[Tensor], attended: Tensor, longest: int, count: int) -> list[int]:
    """Greedily, the padding that explains most of what the attended values of the rest vary by."""
    left = torch.stack([_covariance(each[1:], each[1:])[0] for each in pairs[1:]])
    left = left / left.diagonal(dim1=-2, dim2=-1).mean(dim=(1, 2))[:, None, None, None]
    forced, kept = [*range(longest), left.shape[-1] - 1], list[int]()
    while len(kept) < count:
        variances = left.diagonal(dim1=-2, dim2=-1) + 1e-4
        gains = ((left.square() * attended[1:, :, :, None]).sum(dim=-2) / variances).sum(dim=(0, 1))
        gains[kept] = -1
        kept.append(at := forced[len(kept)] if len(kept) < len(forced) else int(gains.argmax()))
        left = left - left[..., at, None] * left[..., None, at, :] / variances[..., at, None, None]
    return sorted(kept)


def _imitation(
    tower: _LayeredTower, ids: Tensor, kept: list[int], pairs: Sequence[Tensor], pooled: Tensor
) -> PaddingModel:
    """Each layer is fitted on the states that the shortened layers before it give, and so makes up for their errors."""
    dropped = [at for at in range(ids.shape[1]) if at not in kept]
    states, mixings, offsets = tower.embedded(ids)[:, kept], [], []
    for layer, whole in enumerate(pairs):
        (queries, own), wanted = tower.queries_and_pairs(states, layer), whole[..., dropped, :].float()
        inner = _covariance(own, own)
        ridge = (1e-4 * inner.diagonal(dim1=-2, dim2=-1).mean(dim=-1)[..., None, None] + 1e-9) * torch.eye(len(kept))
        # Rounded as it is saved, so that the offsets make up for the rounding.
        mixings.append(torch.linalg.solve(inner + ridge, _covariance(own, wanted)).mT.half().float())
        offsets.append(wanted.mean(dim=1) - mixings[-1] @ own.mean(dim=1))
        predicted = mixings[-1][:, None] @ own + offsets[-1][:, None]
        states, _ = tower.advanced(states, layer, queries, torch.cat([own, predicted], dim=-2))
    correction = (pooled - tower.pooled(states)).mean(dim=0)
    return PaddingModel(np.array(kept), torch.stack(mixings).numpy(), torch.stack(offsets).numpy(), correction.numpy())


def fit_padding(name: str, texts: Sequence[str], longest: int, count: int) -> PaddingModel:
    """For texts of at most `longest` tokens, of whose positions `count` are computed."""
    tokens, tower = load_tower(name, "cpu", "auto", shortened=False), _LayeredTower(name)
    windows = [window for text in texts if len((window := tokens.window(Mention.alone(text))).ids) <= longest]
    ids = torch.as_tensor(
        tower.shape.padded(Random(0).sample(windows, min(len(windows), _TEXTS)), tokens.tokenizer.pad)
    )
    pairs, attended, pooled = _whole_pass(tower, ids)
    return _imitation(tower, ids, _choose_positions(pairs, attended, longest, count), pairs, pooled)


def with_parts(captions: Sequence[str]) -> list[str]:
    """Users type shorter texts than captions are."""
    rng, parts = Random(0), []
    for words in (caption.split() for caption in captions[::2]):
        start = rng.randrange(len(words))
        parts.append(" ".join(words[start : start + rng.randint(1, 6)]))
    return [*captions, *parts]


def fit_to_collection(directory: Path, target: Path, longest: int = LONGEST_TEXT, count: int = KEPT) -> Path:
    """Writes the model for the collection's embedder into the folder `target`, and returns its file."""
    with Collection(directory) as collection:
        embedder = collection.manifest.embeddings[IMAGE_TEXT].model
        training = [photo for photo in collection.photos() if split_of(photo.identity) == "train"]
        captions = [text for photo in training for text in collection.captions(photo)]
    target.mkdir(exist_ok=True)
    file = target / f"{model_folder(embedder).name}.safetensors"
    fit_padding(embedder, with_parts(captions), longest, count).save(file)
    return file


if __name__ == "__main__":
    fit_to_collection(Path(sys.argv[1]), SHIPPED)
