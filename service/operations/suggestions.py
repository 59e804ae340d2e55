"""What to offer someone who fills in a search: labels, folders, and queries worth trying."""

from collections import Counter
from collections.abc import Collection as Container
from collections.abc import Mapping, Sequence
from difflib import get_close_matches
from typing import TypeVar

from pydantic import BaseModel, Field

from probe.text.naming import Names, plurals
from service.engine import Engine
from service.operations.catalogue import Catalogue, searchable
from store import Collection, StoredPhoto
from store.boxes import areas
from store.errors import WordpatchError

Item = TypeVar("Item")

MAX_FOLDERS = 5000
_MAX_LABELS = 2000
_PHOTOS_SAMPLED = 5000
_EXAMPLES = 6
_LABELS_OFFERED = 5
_SPELLING_CUTOFF = 0.85
_HITS_CONSULTED = 20
_LIKELY_ENOUGH = 0.1
_ENOUGH_VOTES = 0.3  # A hit's vote is one over its rank.


class Label(BaseModel):
    label: str
    photos: int


class Example(BaseModel):
    caption: str
    word: str


class Suggestions(BaseModel):
    labels: list[Label] = Field(
        description=f"Commonest first, counted in up to {_PHOTOS_SAMPLED} evenly spread photos."
    )
    folders: list[str] = Field(description=f"All, with their parents; of more than {MAX_FOLDERS}, the shallowest.")
    examples: list[Example]


def suggest(collection: Collection, catalogue: Catalogue | None = None) -> Suggestions:
    catalogue = catalogue or Catalogue(lambda: collection)
    photos = list(filter(None, map(collection.photo, _spread(catalogue.ids(), _PHOTOS_SAMPLED))))
    counts = Counter(label for photo in photos for label in dict.fromkeys(photo.labels) if label)
    return Suggestions(
        labels=[Label(label=label, photos=count) for label, count in counts.most_common(_MAX_LABELS)],
        folders=catalogue.folders(MAX_FOLDERS),
        examples=_examples(collection, photos),
    )


def labels_like(typed: str, counts: Mapping[str, int], engine: Engine) -> list[Label]:
    """The labels that `typed` may mean: itself, its singular or plural, a near spelling, or a synonym."""
    wanted = " ".join(searchable(typed).split())
    if not wanted:
        return []
    labels: dict[str, str] = {}  # By searchable form, commonest first.
    for label in sorted(counts, key=lambda label: -counts[label]):
        labels.setdefault(searchable(label), label)
    forms = [wanted, *plurals(wanted), *(label for label in labels if wanted in plurals(label))]
    found = _labels_found_by(wanted, engine, labels)
    shortened = [label for label in labels if _abbreviates(wanted, label)]
    offers = [
        *(form for form in forms if form in labels),
        *(label for label in found if label in shortened),
        *get_close_matches(wanted, labels, _LABELS_OFFERED, _SPELLING_CUTOFF),
        *(label for label in labels if any(f" {form} " in f" {label} " for form in forms)),
        *found,
        *shortened,
    ]
    best = [labels[offer] for offer in dict.fromkeys(offers)][:_LABELS_OFFERED]
    return [Label(label=label, photos=counts[label]) for label in best]


def _labels_found_by(text: str, engine: Engine, labels: Container[str]) -> list[str]:
    """The labels of the best patches for that text: searching for "sofa" finds regions labelled "couch"."""
    try:
        hits = engine.search(text, span=(0, len(text)), k=_HITS_CONSULTED).patches
    except WordpatchError:
        return []
    votes: dict[str, float] = {}
    for rank, hit in enumerate(hits, 1):
        if (label := searchable(hit.label)) in labels and (hit.probability is None or hit.probability > _LIKELY_ENOUGH):
            votes[label] = votes.get(label, 0) + 1 / rank
    return sorted((label for label in votes if votes[label] >= _ENOUGH_VOTES), key=lambda label: -votes[label])


def _abbreviates(short: str, label: str) -> bool:
    """They begin alike, and the other letters follow in order."""
    letters = iter(label)
    return label.startswith(short[0]) and all(letter in letters for letter in short)


def _examples(collection: Collection, photos: Sequence[StoredPhoto]) -> list[Example]:
    """Captions that name a detected thing, and then large things that the detector is sure of."""
    examples: dict[str, Example] = {}
    for photo in _spread(photos, 40):
        names = Names(photo.labels[:2])
        for caption in collection.captions(photo)[:1]:
            for mention, label in names.find(caption):
                examples.setdefault(label, Example(caption=caption, word=mention.word))
    weights = Counter[str]()
    for photo in _spread(photos, 200):
        for patch in filter(None, collection.patches(photo.patch_ids[:3])):
            share = areas(patch.box).item() / (photo.width * photo.height or 1e6)
            weights[patch.label] += round(1000 * patch.confidence * share)
    for label in [label for label, _ in weights.most_common(40) if label]:
        article = "" if label.endswith("s") else "an " if label[0] in "aeiou" else "a "
        examples.setdefault(label, Example(caption=f"a photo of {article}{label}", word=label))
    distinct = {example.caption: example for example in examples.values()}
    return list(distinct.values())[:_EXAMPLES]


def _spread(items: Sequence[Item], count: int) -> list[Item]:
    """Up to `count` of them, at even steps."""
    count = min(count, len(items))
    return [items[number * len(items) // count] for number in range(count)]
