"""Scoring the photos that lack embeddings, by the detector's evidence alone.

Two small networks predict the logit that a region would get if its photo had embeddings, so the same calibration
holds for both kinds of photo. They read no other network's output, and so serve any probe on OWL-ViT's features.
"""

from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np

from probe.model import load_tensors
from probe.recipes.context.features import Evidence
from probe.recipes.context.offsets import WordOffsets
from probe.recipes.context.perceptron import FeatureNetwork, Features, Perceptron
from store.records import Floats

FILE = Path(__file__).parents[2] / "shipped/owlvit-base-patch32+siglip2-base-patch16-224/unembedded.safetensors"
KIND_FEATURES = (
    *("word_detector", "sense_detector", "strength", "support", "log_area"),
    *("inside_stronger", "around_stronger", "around_several"),
    *("behind_best", "inside_best", "around_best", "behind_second", "inside_second", "around_second"),
    *("word_offset", "thingness", "behind_scene", "best_word_detector"),
)
CONTEXT_FEATURES = (
    *("kind", "log_kind", "predicted_detector", "other_things", "caption_likeness", "brevity"),
    *("others_present", "others_touching", "nearest_present", "nearest_touching"),
)


@dataclass(frozen=True, eq=False)
class UnembeddedScoring:
    kind: FeatureNetwork
    context: FeatureNetwork

    def kind_logits(self, evidence: Evidence, offsets: WordOffsets) -> Floats:
        return self.kind(kind_features(evidence, offsets))


def kind_features(evidence: Evidence, offsets: WordOffsets) -> Features:
    return {
        **evidence.kind_features(),
        "word_offset": float(offsets(evidence.query.sense.word)[0]),
        "thingness": evidence.query.thingness,
        "behind_scene": evidence.behind_scene(),
        "best_word_detector": evidence.shortlist.spread(np.asarray(evidence.scene_features()["best_word_detector"])),
    }


@cache
def shipped_unembedded() -> UnembeddedScoring:
    tensors = load_tensors(FILE)
    kind, context = (Perceptron.load(tensors, prefix) for prefix in ("kind.", "context."))
    return UnembeddedScoring(FeatureNetwork(KIND_FEATURES, kind), FeatureNetwork(CONTEXT_FEATURES, context))
