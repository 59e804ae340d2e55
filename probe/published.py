"""Finding the probe that a collection uses."""

from dataclasses import replace
from pathlib import Path

from probe.card import ProbeCard, load_card
from probe.model import Probe, load_probe, load_tensors
from store import Collection, FeatureSpace
from store.errors import NotReadyError, SpaceMismatchError
from store.manifest import Publication
from store.parts import verified_folder
from store.records import IMAGE_TEXT, EmbeddingSpace

# A folder for each detector and embedder that was ever a default; none may be taken away.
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
    """The one for that detector and embedder, or else for the embedder alone, or else for the detector alone."""
    folders = {(card.space, card.embeddings): folder for folder, card in _cards().items()}
    if folder := folders.get((space, embeddings)):
        return load_probe(folder)
    if embeddings and (folder := next((at for (_, read), at in folders.items() if read == embeddings), None)):
        return _for_any_detector(folder, space)
    return load_probe(folder) if (folder := folders.get((space, None))) else None


def shipped_for_embedder(space: FeatureSpace, embeddings: EmbeddingSpace) -> Probe:
    """Where training starts: a shipped probe that reads those embeddings, or else any that reads some."""
    known = [card.embeddings for card in _cards().values() if card.embeddings]
    probe = shipped_probe(space, embeddings if embeddings in known else known[-1])
    assert probe
    return probe


def shipped_for(collection: Collection) -> Probe | None:
    """The best shipped probe for the collection's features and embeddings."""
    return shipped_probe(collection.space, collection.manifest.embeddings.get(IMAGE_TEXT))


def is_outdated(card: ProbeCard) -> bool:
    """Whether this is a shipped probe that has since been fitted again."""
    alike = [each for each in _cards().values() if card.embeddings and each.embeddings == card.embeddings]
    return card.shipped and bool(alike) and card.versions.get(WEIGHTS) not in {c.versions.get(WEIGHTS) for c in alike}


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
