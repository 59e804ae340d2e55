"""What users have taught: concepts in sets, and the boxes that they judged."""

import hashlib
import re
import unicodedata
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from store.records import Box, StoredPhoto

_DIGEST = re.compile(r":[0-9a-f]{32}")


@dataclass(frozen=True)
class Concept:
    """`caption` is the query that it starts from, with its word in brackets. Without one, it starts from examples.

    `word` is the plain word that those led to in the collection that it was carried from.
    """

    name: str
    caption: str = ""
    word: str = ""


@dataclass(frozen=True)
class ConceptSet:
    """Concepts that exclude each other, and are reviewed together. A concept on its own is a set of its own name."""

    name: str
    concepts: tuple[Concept, ...]
    changed: str = ""  # In UTC, as 2024-07-01T18:30:00Z.

    @property
    def names(self) -> list[str]:
        return [concept.name for concept in self.concepts]


class Verdict(NamedTuple):
    """That a box, in the pixels of the upright photo, is or is not a concept."""

    concept: str
    box: Box
    right: bool


@dataclass(frozen=True)
class JudgedPhoto:
    """One set's verdicts on one picture. `photos` are the ids under which the picture has been stored.

    `done` are the concepts of which every instance has a right box. `carried` has, by concept, the examples that came
    from another collection, which teach while the picture is not in this one.
    """

    key: str
    photos: tuple[int, ...] = ()
    verdicts: tuple[Verdict, ...] = ()
    done: tuple[str, ...] = ()
    carried: Mapping[str, bytes] = field(default_factory=dict, hash=False)

    def __bool__(self) -> bool:
        return bool(self.verdicts or self.done or self.carried)


def picture_key(photo: StoredPhoto) -> str:
    """The same for the same bytes, under any name and in any collection.

    A video's frame is known by its pixels, an upload by its file's random name, and an imported photo by its identity.
    """
    if photo.frame:
        known = photo.frame.digest
    elif digest := _DIGEST.search(photo.fingerprint):
        known = photo.fingerprint[digest.start() :]
    else:
        known = f"{photo.root}/{photo.file}" if photo.file and not photo.fingerprint else photo.identity
    return hashlib.blake2b(known.encode(errors="replace"), digest_size=16).hexdigest()


def folded(name: str) -> str:
    """Names of sets are compared in this form."""
    return " ".join(unicodedata.normalize("NFKC", name).casefold().split())
