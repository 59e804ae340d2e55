"""A collection's concepts in memory, and finding them by name."""

from collections.abc import Iterable
from copy import copy
from typing import Protocol, Self

from probe.concepts.naming import ConceptNames, words_of
from store import Collection, StoredPhoto
from store.concepts import Concept, ConceptSet, JudgedPhoto, folded
from store.errors import NotFoundError


class Editable(Protocol):
    """The stored concepts within a transaction, or a draft of them."""

    def sets(self) -> list[ConceptSet]: ...
    def photo(self, photo_id: int) -> StoredPhoto | None: ...
    def judged(self, name: str) -> list[JudgedPhoto]: ...
    def judged_photo(self, name: str, key: str) -> JudgedPhoto: ...
    def put_set(self, concepts: ConceptSet) -> None: ...
    def delete_set(self, name: str) -> None: ...
    def put_judged(self, name: str, judged: JudgedPhoto) -> None: ...


class KnownConcepts:
    """As they are stored. A `draft` can be changed, for a request that brings its own judgements."""

    def __init__(self, collection: Collection, sets: Iterable[ConceptSet]) -> None:
        self._collection, self._sets = collection, {folded(each.name): each for each in sets}
        self._judged: dict[str, dict[str, JudgedPhoto]] = {}
        self._name_all()

    def draft(self) -> Self:
        other = copy(self)
        other._sets, other._judged = dict(self._sets), {name: dict(rows) for name, rows in [*self._judged.items()]}
        return other

    def sets(self) -> list[ConceptSet]:
        return list(self._sets.values())

    def owner(self, name: str) -> tuple[ConceptSet, Concept]:
        """The name is spelled as `names` gives it."""
        return self._owners[name]

    def photo(self, photo_id: int) -> StoredPhoto | None:
        return self._collection.photo(photo_id)

    def judged(self, name: str) -> list[JudgedPhoto]:
        return [each for _, each in sorted(self._rows(name).items()) if each]

    def judged_photo(self, name: str, key: str) -> JudgedPhoto:
        return self._rows(name).get(key, JudgedPhoto(key))

    def put_set(self, concepts: ConceptSet) -> None:
        self._sets[folded(concepts.name)] = concepts
        self._name_all()

    def delete_set(self, name: str) -> None:
        self._sets.pop(folded(name), None)
        self._judged[folded(name)] = {}
        self._name_all()

    def put_judged(self, name: str, judged: JudgedPhoto) -> None:
        self._rows(name)[judged.key] = judged

    def _rows(self, name: str) -> dict[str, JudgedPhoto]:
        if (key := folded(name)) not in self._judged:
            self._judged[key] = {each.key: each for each in self._collection.judged(name)}
        return self._judged[key]

    def _name_all(self) -> None:
        self._owners = {concept.name: (each, concept) for each in self._sets.values() for concept in each.concepts}
        self.names = ConceptNames(self._owners)


def by_words(sets: Iterable[ConceptSet]) -> dict[tuple[str, ...], tuple[ConceptSet, Concept]]:
    return {words_of(concept.name): (each, concept) for each in sets for concept in each.concepts}


def named_concept(sets: Iterable[ConceptSet], name: str) -> tuple[ConceptSet, Concept]:
    if found := by_words(sets).get(words_of(name)):
        return found
    raise NotFoundError(f"There is no concept '{name}'. For the list, run: wordpatch concepts")


def find_set(sets: Iterable[ConceptSet], name: str) -> ConceptSet | None:
    return next((each for each in sets if folded(each.name) == folded(name)), None)


def named_set(sets: Iterable[ConceptSet], name: str) -> ConceptSet:
    if found := find_set(sets, name):
        return found
    raise NotFoundError(f"There is no set '{name}'. For the list, run: wordpatch concepts")
