"""A trained probe: what every recipe's offers, and its file of tensors."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import replace
from importlib import import_module
from pathlib import Path
from typing import Any, cast

import numpy as np
from safetensors import SafetensorError
from safetensors.numpy import load_file, save

from probe.card import CURE, RECIPES, ProbeCard, load_card
from probe.concepts.teaching import Teachable
from probe.concepts.vectors import TeachableVector, as_concept
from probe.encoders.text_features import TextEncoders, TextFeatures, TextReader
from probe.reading.editing import is_strict, unchecking
from probe.reading.parts import Reading
from probe.retrieval.calibration import Calibration
from probe.retrieval.scope import Example, Scope
from probe.retrieval.stages import CloseUps, Inspector, Stages, Term, WordFits
from probe.retrieval.vectors import DotProductTerm, likeness_stages
from probe.text.mentions import Mention
from store import FeatureSpace, Regions
from store.errors import DamagedError, InvalidInputError
from store.records import Floats
from store.vectors import unit

PROBE_FILES = ("probe.json", "probe.safetensors")


_NEEDS_EMBEDDINGS = "needs image-text embeddings and a probe that reads them. Run: wordpatch upgrade"


class Probe(ABC):
    """The index scores a patch by the dot product of a row of `queries` with a row of `project`.

    `tensors` is the form that is saved.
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
    def queries(self, text: TextFeatures, context: Floats | float = 1.0) -> Floats:
        """`context` weighs the rest of the caption: one number, or a column with one for each mention."""

    @abstractmethod
    def project(self, regions: Regions) -> Floats: ...

    @abstractmethod
    def text_encoders(self, device: str, runtime: str) -> TextReader: ...

    @abstractmethod
    def checkable(self, reading: Reading) -> Reading:
        """With the clauses that this probe cannot check among the unchecked words."""

    @abstractmethod
    def terms(self, readings: Sequence[Reading], reader: TextReader, context: Sequence[float]) -> Sequence[Term]:
        """One for each reading. `reader` is from `text_encoders`."""

    @abstractmethod
    def teachable(self, term: Term, scope: Scope) -> Teachable:
        """One of this probe's terms, as the learner sees it."""

    @abstractmethod
    def photo_stages(self, reading: Reading, reader: TextReader) -> Stages:
        """Their hits are the photos that the whole caption describes."""

    @abstractmethod
    def inspector(self, reading: Reading, reader: TextReader, close_ups: CloseUps) -> Inspector:
        """The stage that looks closer at the best hits."""

    def word_fits(self, words: Sequence[str], reader: TextReader) -> WordFits:
        raise InvalidInputError(f"Comparing names {_NEEDS_EMBEDDINGS}")

    @abstractmethod
    def similar_stages(self, example: Example) -> Stages: ...

    def save(self, directory: Path) -> None:
        self.card.save(directory)
        save_tensors(self.tensors, directory / "probe.safetensors")


class DotProductProbe(Probe):
    """One whose scores in the index are final."""

    def text_encoders(self, device: str, runtime: str) -> TextReader:
        return TextEncoders.load(self.card.encoder, self.card.encoder_layers, self.card.text_tower, device, runtime)

    def terms(self, readings: Sequence[Reading], reader: TextReader, context: Sequence[float]) -> Sequence[Term]:
        terms = self._terms_of([_as_affirmed(reading) for reading in readings], reader, context)
        for at, subject in enumerate(reading.subjects[0] for reading in readings):
            if subject.taught:
                (alone,) = self._terms_of([Mention.alone(subject.word)], reader, context[at : at + 1])
                terms[at] = as_concept(subject.taught, terms[at], alone)
        return terms

    def _terms_of(self, mentions: list[Mention], reader: TextReader, context: Sequence[float]) -> list[DotProductTerm]:
        fitted = self.card.metrics.get("calibration")
        calibration, text = Calibration(**fitted) if fitted else None, reader.read(mentions)
        vectors = zip(text.encoded, self.queries(text, np.array(context, np.float32)[:, None]), strict=True)
        return [DotProductTerm(encoded.tokens, vector, calibration) for encoded, vector in vectors]

    def teachable(self, term: Term, scope: Scope) -> Teachable:
        return TeachableVector(cast(DotProductTerm, term), scope, self.project)

    def photo_stages(self, reading: Reading, reader: TextReader) -> Stages:
        raise InvalidInputError(f"Searching whole photos {_NEEDS_EMBEDDINGS}")

    def inspector(self, reading: Reading, reader: TextReader, close_ups: CloseUps) -> Inspector:
        raise InvalidInputError(f"Looking closer {_NEEDS_EMBEDDINGS}")

    def checkable(self, reading: Reading) -> Reading:
        """It weighs the company of other things by the caption as a whole, and can check nothing else."""
        unchecked = (*reading.unchecked, *(noun.phrase for noun in reading.subjects[1:]))
        return unchecking(replace(reading, subjects=reading.subjects[:1], unchecked=unchecked), is_strict)

    def similar_stages(self, example: Example) -> Stages:
        feature, projected = example.regions.features[example.row], self.project(example.regions)[example.row]
        own = self.appearance(feature)
        return likeness_stages(self.query_like(feature), projected, lambda features: self.appearance(features) @ own)

    def appearance(self, features: np.ndarray) -> Floats:
        """Unit vectors whose cosine says how alike two regions look."""
        return unit((features.astype(np.float32) - self.tensors["feature_mean"]) @ self.tensors["appearance"])

    def query_like(self, feature: np.ndarray) -> Floats:
        """The query whose scores come closest to that cosine."""
        query: Floats = self.appearance(feature) @ self.tensors["likeness"]
        return query


def _as_affirmed(reading: Reading) -> Mention:
    """These probes learned from captions as people write them, so one is changed only where it would mislead."""
    plain = reading.caption.isascii() and not reading.unchecked
    return Mention(reading.caption, reading.span) if plain else Mention(reading.affirmed, reading.affirmed_span)


def recipe_module(name: str) -> Any:
    if name not in RECIPES:
        raise InvalidInputError(f"There is no recipe '{name}'. Choose from: default, {', '.join(RECIPES)}.")
    return import_module(RECIPES[name])


def load_probe(directory: Path) -> Probe:
    card = load_card(directory)
    probe: Probe = recipe_module(card.recipe).Model(card, load_tensors(directory / "probe.safetensors"))
    return probe


def load_tensors(file: Path) -> dict[str, Floats]:
    try:
        return {name: t.astype(np.float32) if t.dtype.kind == "f" else t for name, t in load_file(file).items()}
    except SafetensorError as error:
        raise DamagedError(f"{file} is damaged ({error}). {CURE}") from error


def save_tensors(tensors: dict[str, Floats], file: Path) -> None:
    file.write_bytes(save({name: _smallest_exact(tensor) for name, tensor in tensors.items()}))


def _smallest_exact(tensor: Floats) -> np.ndarray:
    with np.errstate(over="ignore"):
        half = tensor.astype(np.float16)
    return np.ascontiguousarray(half if tensor.dtype.kind == "f" and np.array_equal(half, tensor) else tensor)
