"""probe.json: what a probe is, what it was trained on, and the names of its networks' features."""

import json
from dataclasses import asdict, dataclass, field
from functools import cached_property
from importlib.metadata import version
from pathlib import Path
from typing import Any

from store import FeatureSpace
from store.errors import DamagedError, NewerFormatError
from store.files import parse_versioned
from store.records import EmbeddingSpace

FORMAT = 3
CURE = "Run: wordpatch check --repair"
# A recipe's module offers `Model`, a Probe, and `fit`. A saved probe names only a key of this table.
RECIPES = {"linear": "probe.recipes.linear", "paper": "probe.recipes.paper", "context": "probe.recipes.context.recipe"}
# Format 2 knew a network's features only by their order, which was this.
_FORMAT_2_FEATURES = {
    "kind": "word_detector sense_detector word_region sense_region word_photo sense_photo behind_best inside_best "
    "around_best behind_second inside_second around_second strength support inside_stronger around_stronger "
    "around_several log_area mean_word_in_region mean_word_in_photo own_share top_share",
    "scene": "word_photo best_word_region best_word_detector best_word_logit mean_word_in_photo",
    "context": "kind word_photo sense_photo caption_photo word_region sense_region caption_region predicted_detector "
    "predicted_region others_present others_touching nearest_present nearest_touching log_area mean_word_in_region "
    "mean_word_in_photo rest_photo rest_region log_kind other_things caption_likeness own_share brevity",
    "sense": "is_word embedder_likeness detector_likeness other_likeness compound compound_said caption_gain "
    "tokens_gain predicted_detector_gain predicted_region_gain in_best_photo in_few_photos in_all_photos mean_logit "
    "word_in_best_photo word_in_few_photos word_in_all_photos word_mean_logit word_caption word_tokens "
    "embedder_crowding detector_crowding",
}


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
    features: dict[str, list[str]] = field(default_factory=dict)

    @cached_property
    def seen_photos(self) -> frozenset[str]:
        return frozenset(self.trained_on + self.validated_on)

    @property
    def calibrated(self) -> bool:
        return "calibration" in self.metrics

    def save(self, directory: Path) -> None:
        (directory / "probe.json").write_text(json.dumps({"format": FORMAT, **asdict(self)}, indent=1))


def load_card(directory: Path) -> ProbeCard:
    path = directory / "probe.json"
    fields = parse_versioned(path.read_bytes(), path, FORMAT, CURE)
    if fields.pop("format") < 3:
        _migrate(fields)
    unknown = sorted(fields.keys() - ProbeCard.__dataclass_fields__.keys())
    if isinstance(recipe := fields.get("recipe"), str) and (unknown or recipe not in RECIPES):
        novelty = f"field '{unknown[0]}'" if unknown else f"recipe '{recipe}'"
        raise NewerFormatError(f"{path} has the {novelty}, which this wordpatch lacks. Upgrade wordpatch to open it.")
    try:
        embeddings = EmbeddingSpace(**saved) if (saved := fields.pop("embeddings", None)) else None
        return ProbeCard(space=FeatureSpace(**fields.pop("space")), embeddings=embeddings, **fields)
    except (KeyError, TypeError) as error:
        raise DamagedError(f"{path} is damaged ({error!r}). {CURE}") from error


def _migrate(fields: dict[str, Any]) -> None:
    if fields.get("recipe") == "default":
        fields["recipe"] = "linear"
    if fields.get("recipe") == "context":
        fields["features"] = {network: names.split() for network, names in _FORMAT_2_FEATURES.items()}
