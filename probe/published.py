"""Finding the probe that a collection uses."""

from pathlib import Path

from probe.model import Probe, load_card, load_probe
from store import Collection, FeatureSpace
from store.errors import NotReadyError
from store.manifest import Publication
from store.parts import verified_folder

# One folder for each default feature space that was ever released; none may be taken away.
SHIPPED = Path(__file__).parent / "shipped"
TRAINING_NEEDED = (
    "No probe is shipped for this collection's features, so search needs `wordpatch train` first. Training needs "
    "captions that name things in the photos, best for several hundred of them. Add those with "
    "`wordpatch captions FILE`."
)


def shipped_probe(space: FeatureSpace) -> Probe | None:
    folders = (card.parent for card in sorted(SHIPPED.glob("*/probe.json")))
    return next((load_probe(folder) for folder in folders if load_card(folder).space == space), None)


def probe_in_use(collection: Collection, publication: Publication | None) -> Probe:
    """That publication's probe or, where there is none, the shipped one."""
    if publication:
        probe = load_probe(verified_folder(collection, publication.probe, checksums=True))
        collection.space.require(probe.space, "The probe", "Train one for this collection: wordpatch train")
        return probe
    if shipped := shipped_probe(collection.space):
        return shipped
    raise NotReadyError(TRAINING_NEEDED)


def load_published(collection: Collection) -> Probe:
    return probe_in_use(collection, collection.manifest.publication)


def shipped_for(collection: Collection) -> Probe | None:
    """The best shipped probe for the collection's features and embeddings."""
    return shipped_probe(collection.space)
