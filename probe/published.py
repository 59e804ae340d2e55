"""Finding the probe that a collection uses."""

from dataclasses import replace
from pathlib import Path

from probe.model import Probe, ProbeCard, load_card, load_probe, load_tensors
from store import Collection, FeatureSpace
from store.errors import NotReadyError, SpaceMismatchError
from store.manifest import Publication
from store.parts import verified_folder
from store.records import IMAGE_TEXT, EmbeddingSpace

# One folder for each default that was ever released; none may be taken away.
SHIPPED = Path(__file__).parent / "shipped"
ANY_DETECTOR = "any-detector.safetensors"
"""Beside a shipped probe that reads embeddings: the tensors that differ for any other detector than its own."""
WEIGHTS = "weights"
"""In a shipped card's versions: a digest that tells one fit from another."""
TRAINING_NEEDED = (
    "No probe is shipped for this collection's features. If it has its pictures, `wordpatch upgrade` makes it "
    "searchable. Otherwise search needs `wordpatch train`, with captions that name things in the photos, best for "
    "several hundred of them. Add those with `wordpatch captions FILE`."
)


def shipped_probe(space: FeatureSpace, embeddings: EmbeddingSpace | None = None) -> Probe | None:
    """One that reads those embeddings, or else one for the detector's features alone."""
    cards = _cards()
    for folder, card in cards.items():
        if embeddings and card.embeddings == embeddings:
            return load_probe(folder) if card.space == space else _for_any_detector(folder, space)
    return next((load_probe(at) for at, card in cards.items() if card.space == space and not card.embeddings), None)


def shipped_for_embedder(space: FeatureSpace) -> Probe:
    """The newest shipped probe that reads embeddings, of whichever model: where training on them starts."""
    probe = shipped_probe(space, [card.embeddings for card in _cards().values() if card.embeddings][-1])
    assert probe
    return probe


def shipped_for(collection: Collection) -> Probe | None:
    """The best shipped probe for the collection's features and embeddings."""
    return shipped_probe(collection.space, collection.manifest.embeddings.get(IMAGE_TEXT))


def is_outdated(card: ProbeCard) -> bool:
    """Whether this is a shipped probe that has since been fitted again."""
    alike = [each for each in _cards().values() if card.embeddings and each.embeddings == card.embeddings]
    return card.shipped and any(each.versions.get(WEIGHTS) != card.versions.get(WEIGHTS) for each in alike)


def probe_in_use(collection: Collection, publication: Publication | None) -> Probe:
    """That publication's probe or, where there is none, the shipped one."""
    if publication is None:
        if shipped := shipped_for(collection):
            return shipped
        raise NotReadyError(TRAINING_NEEDED)
    probe, cure = load_probe(verified_folder(collection, publication.probe, checksums=True)), "wordpatch train"
    collection.space.require(probe.space, "The probe", f"Train one for this collection: {cure}")
    if probe.card.embeddings not in (None, collection.manifest.embeddings.get(IMAGE_TEXT)):
        raise SpaceMismatchError(
            f"The probe reads embeddings of {probe.card.embeddings}, which are not here. Run: {cure}"
        )
    return probe


def load_published(collection: Collection) -> Probe:
    return probe_in_use(collection, collection.manifest.publication)


def _cards() -> dict[Path, ProbeCard]:
    return {file.parent: load_card(file.parent) for file in sorted(SHIPPED.glob("*/probe.json"))}


def _for_any_detector(folder: Path, space: FeatureSpace) -> Probe:
    """It has no calibration: labels and boxes of an unknown detector may be far better or worse than those it saw."""
    probe = load_probe(folder)
    tensors = {name: tensor for name, tensor in probe.tensors.items() if not name.startswith("class_head")}
    metrics = {name: value for name, value in probe.card.metrics.items() if name != "calibration"}
    return type(probe)(replace(probe.card, space=space, metrics=metrics), tensors | load_tensors(folder / ANY_DETECTOR))
