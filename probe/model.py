"""A trained probe: what every recipe's has in common, and its two files."""

import json
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from functools import cached_property
from importlib import import_module
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np
from safetensors import SafetensorError
from safetensors.numpy import load_file, save

from probe.encoders.text_features import TextEncoders, TextFeatures, TextReader
from probe.retrieval.base import Example, Scorer, WordScorer
from probe.retrieval.calibration import Calibration
from probe.retrieval.scorers import DotProductScorer, LikenessScorer
from store import FeatureSpace, Regions
from store.errors import DamagedError, InvalidInputError, NewerFormatError
from store.files import parse_versioned
from store.records import EmbeddingSpace, Floats
from store.vectors import unit

FORMAT = 2
# A recipe's module offers `Model`, a Probe, and `fit`. A saved probe names only a key of this table.
RECIPES = {"default": "probe.recipes.default", "paper": "probe.recipes.paper", "context": "probe.recipes.context"}
_CURE = "Run: wordpatch check --repair"


@dataclass(frozen=True)
class ProbeCard:
    """Photos are listed by identity, so that evaluation can leave them out. `embeddings` are those it reads."""

    recipe: str
    space: FeatureSpace
    encoder: str
    encoder_layers: int | None = None
    text_tower: str | None = None
    seed: int = 0
    shipped: bool = False
    metrics: dict[str, Any] = field(default_factory=dict)
    versions: dict[str, str] = field(
        default_factory=lambda: {name: version(name) for name in ("wordpatch", "torch", "transformers")}
    )
    trained_on: list[str] = field(default_factory=list)
    validated_on: list[str] = field(default_factory=list)
    embeddings: EmbeddingSpace | None = None

    @cached_property
    def seen_photos(self) -> frozenset[str]:
        return frozenset(self.trained_on + self.validated_on)

    @property
    def calibrated(self) -> bool:
        return "calibration" in self.metrics


class Probe(ABC):
    """The index scores a patch by the dot product of a row of `queries` with a row of `project`.

    That is the final score too, unless a recipe brings its own `scorers`. `tensors` is the form that is saved.
    """

    def __init__(self, card: ProbeCard, tensors: dict[str, Floats]) -> None:
        self.card, self.tensors = card, tensors

    @property
    def space(self) -> FeatureSpace:
        return self.card.space

    @property
    def sample_queries(self) -> Floats:
        return self.tensors["sample_queries"]

    @abstractmethod
    def queries(self, reading: TextFeatures, context: Floats | float = 1.0) -> Floats:
        """`context` weighs the rest of the caption: one number, or a column with one for each mention."""

    @abstractmethod
    def project(self, regions: Regions) -> Floats: ...

    def text_encoders(self, device: str, runtime: str) -> TextReader:
        return TextEncoders.load(self.card.encoder, self.card.encoder_layers, self.card.text_tower, device, runtime)

    def scorers(self, text: TextFeatures, context: Sequence[float]) -> Sequence[WordScorer]:
        """One for each mention."""
        fitted = self.card.metrics.get("calibration")
        calibration = Calibration(**fitted) if fitted else None
        vectors = self.queries(text, np.array(context, np.float32)[:, None])
        return [DotProductScorer(vector, self.project, self.query_like, calibration) for vector in vectors]

    def photo_scorers(self, text: TextFeatures) -> Sequence[Scorer]:
        """One for each mention, whose hits are the photos that its whole caption describes."""
        raise InvalidInputError(
            "Searching whole photos needs image-text embeddings and a probe that reads them. Run: wordpatch upgrade"
        )

    def similar_scorer(self, example: Example) -> Scorer:
        feature = example.regions.features[example.row]
        projected = self.project(example.regions)[example.row]
        return LikenessScorer(self.query_like(feature), projected, self.appearance(feature), self.appearance)

    def appearance(self, features: np.ndarray) -> Floats:
        """Unit vectors whose cosine says how alike two regions look."""
        return unit((features.astype(np.float32) - self.tensors["feature_mean"]) @ self.tensors["appearance"])

    def query_like(self, feature: np.ndarray) -> Floats:
        """The query whose scores come closest to that cosine."""
        query: Floats = self.appearance(feature) @ self.tensors["likeness"]
        return query

    def save(self, directory: Path) -> None:
        """A probe that reads no embeddings is saved in format 1, which every release opens."""
        card = {name: value for name, value in asdict(self.card).items() if name != "embeddings" or value}
        (directory / "probe.json").write_text(
            json.dumps({"format": FORMAT if self.card.embeddings else 1, **card}, indent=1)
        )
        save_tensors(self.tensors, directory / "probe.safetensors")


def recipe_module(name: str) -> Any:
    if name not in RECIPES:
        raise InvalidInputError(f"There is no recipe '{name}'. Choose from: {', '.join(RECIPES)}.")
    return import_module(RECIPES[name])


def load_card(directory: Path) -> ProbeCard:
    path = directory / "probe.json"
    fields = parse_versioned(path.read_bytes(), path, FORMAT, _CURE)
    del fields["format"]
    unknown = sorted(fields.keys() - ProbeCard.__dataclass_fields__.keys())
    if isinstance(recipe := fields.get("recipe"), str) and (unknown or recipe not in RECIPES):
        novelty = f"field '{unknown[0]}'" if unknown else f"recipe '{recipe}'"
        raise NewerFormatError(f"{path} has the {novelty}, which this wordpatch lacks. Upgrade wordpatch to open it.")
    try:
        embeddings = EmbeddingSpace(**saved) if (saved := fields.pop("embeddings", None)) else None
        return ProbeCard(space=FeatureSpace(**fields.pop("space")), embeddings=embeddings, **fields)
    except (KeyError, TypeError) as error:
        raise DamagedError(f"{path} is damaged ({error!r}). {_CURE}") from error


def load_probe(directory: Path) -> Probe:
    card = load_card(directory)
    probe: Probe = recipe_module(card.recipe).Model(card, load_tensors(directory / "probe.safetensors"))
    return probe


def load_tensors(file: Path) -> dict[str, Floats]:
    try:
        return {name: t.astype(np.float32) if t.dtype.kind == "f" else t for name, t in load_file(file).items()}
    except SafetensorError as error:
        raise DamagedError(f"{file} is damaged ({error}). {_CURE}") from error


def save_tensors(tensors: dict[str, Floats], file: Path) -> None:
    file.write_bytes(save({name: _smallest_exact(tensor) for name, tensor in tensors.items()}))


def _smallest_exact(tensor: Floats) -> np.ndarray:
    with np.errstate(over="ignore"):
        half = tensor.astype(np.float16)
    return np.ascontiguousarray(half if tensor.dtype.kind == "f" and np.array_equal(half, tensor) else tensor)
