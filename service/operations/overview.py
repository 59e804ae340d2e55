"""Describing a collection: its size, its probe, its labels, and queries worth trying."""

from collections import Counter
from dataclasses import asdict
from importlib.metadata import version
from itertools import islice
from typing import Any

from pydantic import BaseModel, Field

from probe import probe_in_use
from probe.text.naming import Names
from store import Collection, FeatureSpace
from store.errors import WordpatchError
from store.writer import UPLOADS

_PHOTOS_SAMPLED = 5000
_EXAMPLES = 6


class ProbeInfo(BaseModel):
    recipe: str
    encoder: str
    text_tower: str | None
    shipped: bool
    trained_on_photos: int
    metrics: dict[str, Any]


class IndexInfo(BaseModel):
    backend: str
    details: dict[str, Any]


class Info(BaseModel):
    version: str = Field(default_factory=lambda: version("wordpatch"))
    ready: bool = False
    message: str | None = Field(None, description="What to run, while not ready.")
    space: FeatureSpace | None = None
    photos: int = 0
    regions: int = 0
    captions: int = 0
    roots: list[str] = []
    probe: ProbeInfo | None = None
    index: IndexInfo | None = None


class Label(BaseModel):
    label: str
    photos: int


class Example(BaseModel):
    caption: str
    word: str


class Suggestions(BaseModel):
    labels: list[Label] = Field(description=f"Commonest first, among the first {_PHOTOS_SAMPLED} photos.")
    folders: list[str]
    examples: list[Example]


def describe(collection: Collection) -> Info:
    manifest = collection.manifest
    roots = [*manifest.roots, *([UPLOADS] if (collection.directory / UPLOADS).is_dir() else [])]
    info = Info(space=manifest.space, roots=roots, **asdict(collection.counts()))
    try:
        card = probe_in_use(collection, manifest.publication).card
    except WordpatchError as error:
        return info.model_copy(update={"message": str(error)})
    info.ready = True
    info.probe = ProbeInfo(**asdict(card), trained_on_photos=len(card.trained_on))
    if manifest.publication:
        index = manifest.publication.index
        # A remote back end's details hold its address, which is the operator's business.
        info.index = IndexInfo(backend=index.backend, details=index.details if index.backend == "faiss" else {})
    return info


def suggest(collection: Collection) -> Suggestions:
    photos = list(islice(collection.photos(), _PHOTOS_SAMPLED))
    counts = Counter(label for photo in photos for label in dict.fromkeys(photo.labels) if label)
    folders = sorted({photo.path.rpartition("/")[0] for photo in photos} - {""})
    examples: dict[str, Example] = {}
    for photo in photos[:: max(len(photos) // 40, 1)]:
        names = Names(photo.labels[:2])
        for caption in collection.captions(photo)[:1]:
            for mention, label in names.find(caption):
                examples.setdefault(label, Example(caption=caption, word=mention.word))
    weights = Counter[str]()
    for photo in photos[:: max(len(photos) // 200, 1)]:  # Large things that the detector is sure of make good examples.
        for patch in filter(None, collection.patches(photo.patch_ids[:3])):
            x1, y1, x2, y2 = patch.box
            weights[patch.label] += round(
                1000 * patch.confidence * (x2 - x1) * (y2 - y1) / (photo.width * photo.height or 1e6)
            )
    for label in [label for label, _ in weights.most_common(40) if label]:
        article = "" if label.endswith("s") else "an " if label[0] in "aeiou" else "a "
        examples.setdefault(label, Example(caption=f"a photo of {article}{label}", word=label))
    distinct = {example.caption: example for example in examples.values()}
    return Suggestions(
        labels=[Label(label=label, photos=count) for label, count in counts.most_common(2000)],
        folders=folders[:1000],
        examples=list(distinct.values())[:_EXAMPLES],
    )
