"""Describing a collection: its size, its embeddings, its probe, and what would improve it."""

from dataclasses import asdict
from functools import cache
from importlib.metadata import version
from typing import Any

from pydantic import BaseModel, Field

from probe.model import Probe
from probe.published import is_outdated, probe_in_use
from store import Collection, FeatureSpace
from store.errors import WordpatchError
from store.reader import UPLOADS
from store.records import IMAGE_TEXT
from store.wording import command_line


class ProbeInfo(BaseModel):
    recipe: str
    encoder: str
    text_tower: str | None
    shipped: bool
    trained_on_photos: int
    metrics: dict[str, Any]
    calibrated: bool = Field(description="Its hits have a probability.")
    context: bool = Field(description="The search option `context` has an effect.")


class IndexInfo(BaseModel):
    backend: str
    details: dict[str, Any]


class EmbeddingInfo(BaseModel):
    model: str
    photos: int = Field(description="How many have it.")


class Info(BaseModel):
    version: str = Field(default_factory=cache(lambda: version("wordpatch")))
    ready: bool = False
    message: str | None = Field(None, description="What to run, while not ready.")
    advice: list[str] = Field([], description="What to run for better results.")
    space: FeatureSpace | None = None
    embeddings: dict[str, EmbeddingInfo] = {}
    photos: int = Field(0, description="With the frames of videos.")
    regions: int = 0
    captions: int = 0
    videos: int = 0
    frames: int = 0
    roots: list[str] = []
    probe: ProbeInfo | None = None
    index: IndexInfo | None = None
    whole_photos: bool = Field(False, description="Whole photos can be searched by a caption alone.")


def describe(collection: Collection) -> Info:
    """Loads the probe, to say whether it can be used."""
    try:
        probe = probe_in_use(collection, collection.manifest.publication)
    except WordpatchError as error:
        return describe_with(collection, None).model_copy(update={"message": str(error)})
    return describe_with(collection, probe)


def describe_with(collection: Collection, probe: Probe | None) -> Info:
    """Reads only counters and the manifest."""
    manifest = collection.manifest
    roots = [*manifest.roots, *([UPLOADS] if (collection.directory / UPLOADS).is_dir() else [])]
    info = Info(space=manifest.space, roots=roots, **asdict(collection.counts()))
    for name, space in manifest.embeddings.items():
        info.embeddings[name] = EmbeddingInfo(model=space.model, photos=collection.embedded(name))
    info.advice = _advice(collection, info, probe)
    if probe is None:
        return info
    info.ready, info.probe = True, _probe_info(probe)
    info.whole_photos = probe.card.recipe == "context"
    if manifest.publication:
        index = manifest.publication.index
        # A remote back end's details hold its address, which is the operator's business.
        info.index = IndexInfo(backend=index.backend, details=index.details if index.backend == "faiss" else {})
    return info


def _probe_info(probe: Probe) -> ProbeInfo:
    card = probe.card
    return ProbeInfo(
        recipe=card.recipe,
        encoder=card.encoder,
        text_tower=card.text_tower,
        shipped=card.shipped,
        trained_on_photos=len(card.trained_on),
        metrics=card.metrics,
        calibrated=card.calibrated,
        context=card.recipe != "paper",
    )


def _advice(collection: Collection, info: Info, probe: Probe | None) -> list[str]:
    """Embeddings are made from pictures, so they are not advised for features that were imported without them."""
    command = command_line("upgrade", "-c", collection.directory)
    embedded = info.embeddings[IMAGE_TEXT].photos if IMAGE_TEXT in info.embeddings else 0
    if embedded >= info.photos or not any(map(collection.root_location, info.roots)):
        outdated = probe and is_outdated(probe.card)
        return [f"A better probe comes with this wordpatch. To use it, run `{command}`."] if outdated else []
    lacking = f"{info.photos - embedded:,} of the {info.photos:,} photos lack" if embedded else "The photos have no"
    return [f"{lacking} image-text embeddings, which give better results. Patch ids stay when you run `{command}`."]
