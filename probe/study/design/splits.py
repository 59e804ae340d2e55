"""A collection's pairs, and their division into training, validation and the two tests."""

import hashlib
import json
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from probe.data.pairs import Pair, find_pairs
from probe.data.splits import position
from store import Collection
from store.errors import NotReadyError

TESTS = ("unseen", "seen")
METHOD_SIZES = {"validation": 7000, "seen": 7000, "unseen": 1000}
# With less data than the method had, these shares of the photos set the sizes instead.
TEST_SHARE = 0.3
VALIDATION_SHARE = 0.1
_FEWEST = 2


def digest(*values: object) -> str:
    return hashlib.blake2b(json.dumps(values, default=str).encode(), digest_size=10).hexdigest()


@dataclass(frozen=True)
class Split:
    """`rows` has the pairs' numbers for train, validation, seen and unseen."""

    seed: int
    unseen_categories: frozenset[str]
    rows: dict[str, list[int]]
    part_of_photo: dict[str, str]


@dataclass(frozen=True, eq=False)
class Dataset:
    name: str
    collection: Collection
    pairs: list[Pair]
    splits: list[Split]
    fingerprint: str

    @classmethod
    def load(cls, name: str, collection: Collection, seeds: Sequence[int], unseen_share: float) -> "Dataset":
        pairs = study_pairs(collection)
        features = hashlib.blake2b()
        for pair in pairs:
            features.update(pair.feature.tobytes())
        texts = [(pair.photo.identity, pair.category, pair.mention.caption, pair.mention.span) for pair in pairs]
        splits = [make_split(pairs, seed, unseen_share) for seed in seeds]
        for part, rows in (item for split in splits for item in split.rows.items()):
            if len(rows) < _FEWEST:
                raise NotReadyError(
                    f"{collection.directory} has {len(pairs):,} pairs, which leaves {len(rows)} for a split's "
                    f"'{part}' part. Add captioned photos, or change unseen_share."
                )
        return cls(name, collection, pairs, splits, digest(texts, features.hexdigest(), collection.counts().regions))


def study_pairs(collection: Collection) -> list[Pair]:
    """In an order that does not depend on how the photos were indexed."""
    pairs = sorted(find_pairs(collection), key=lambda pair: (pair.photo.identity, pair.category))
    if not pairs:
        raise NotReadyError(
            f"No caption in {collection.directory} names the label of one of its photo's regions, so there are no "
            "pairs. The study needs labelled regions and captions: wordpatch captions FILE"
        )
    return pairs


def make_split(pairs: Sequence[Pair], seed: int, unseen_share: float) -> Split:
    """The parts share no photo and no caption, and only the unseen test has pairs of unseen categories."""
    categories = sorted({pair.category for pair in pairs}, key=lambda name: position(f"category:{name}", seed))
    unseen = frozenset(categories[: max(1, round(unseen_share * len(categories)))])
    rows_of: dict[str, list[int]] = defaultdict(list)
    for row, pair in enumerate(pairs):
        rows_of[pair.photo.identity].append(row)
    photos = sorted(rows_of, key=lambda identity: position(identity, seed))
    rows: dict[str, list[int]] = {part: [] for part in ("train", *METHOD_SIZES)}
    part_of_photo, part_of_caption = {}, dict[str, str]()
    for photo, part in zip(photos, _parts(len(photos), rows), strict=True):
        part_of_photo[photo] = part
        for row in rows_of[photo]:
            # The same sentence may caption several photos. It stays with the first part that has it.
            if part_of_caption.setdefault(_wording(pairs[row].mention.caption), part) != part:
                continue
            if pairs[row].category not in unseen:
                rows["seen" if part == "test" else part].append(row)
            elif part == "test":
                rows["unseen"].append(row)
    return Split(seed, unseen, {part: found[: METHOD_SIZES.get(part)] for part, found in rows.items()}, part_of_photo)


def _parts(photos: int, rows: dict[str, list[int]]) -> Iterator[str]:
    """Each photo's part in turn. A part takes photos until `rows` shows it full, or it has its share."""
    left = photos
    for part, share, names in (("test", TEST_SHARE, TESTS), ("validation", VALIDATION_SHARE, ("validation",))):
        for _ in range(round(share * photos)):
            if all(len(rows[name]) >= METHOD_SIZES[name] for name in names):
                break
            left -= 1
            yield part
    yield from ["train"] * left


def _wording(caption: str) -> str:
    return " ".join(caption.casefold().split()).rstrip(" .")
