"""From stored examples to the terms of concepts. A lesson is learned when it is first needed, and then remembered."""

import threading
from collections import Counter
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from weakref import WeakKeyDictionary

from cachetools import LRUCache

from probe.concepts.carried import Carried
from probe.concepts.marks import PhotoMarks, joined, marks_of
from probe.concepts.naming import ConceptNames, with_concepts, words_of
from probe.concepts.teaching import Lesson, Teachable, learn
from probe.query_encoder import QueryEncoder
from probe.reading.parts import Reading
from probe.retrieval.calibration import log_sigmoid
from probe.retrieval.galleries import IndexedGallery
from probe.retrieval.scope import Scope
from probe.retrieval.stages import Term
from probe.text.mentions import Mention, unbracket
from service.concepts.known import KnownConcepts
from store.changes import Revision
from store.concepts import Concept, JudgedPhoto
from store.mirror.state import home_of

_LESSONS_KEPT, _PHOTOS_KEPT = 256, 16_384
_LABELS_TRIED, _PHOTOS_TRIED = 3, 8
_OWN_NAME = 0.5  # How much less likely the right examples may be under the concept's own name, as a mean logarithm.


@dataclass(frozen=True, eq=False)
class Taught:
    """`word` is the plain word that the concept starts from. `marks` are those of its photos in the collection."""

    word: str
    lesson: Lesson
    marks: Sequence[PhotoMarks] = field(repr=False)


class Teacher:
    def __init__(self, gallery: IndexedGallery, encoder: QueryEncoder) -> None:
        self._gallery, self._collection, self._encoder = gallery, gallery.collection, encoder
        self._stored: tuple[Hashable, KnownConcepts] | None = None
        self._lock = threading.Lock()
        self._marks = lru_cache(_PHOTOS_KEPT)(self._read_marks)  # After a mark, all other photos are as they were.
        self._by_content: LRUCache[Hashable, Taught] = LRUCache(_LESSONS_KEPT)
        self._by_name: WeakKeyDictionary[KnownConcepts, dict[Hashable, Taught]] = WeakKeyDictionary()

    def stored(self) -> KnownConcepts:
        """The same object until something is written. Restored records count their writes from 1 again."""
        collection, known = self._collection, self._stored
        state = collection.revision(), collection.last_write(), home_of(collection.directory)
        if known is None or known[0] != state:
            known = self._stored = state, KnownConcepts(collection, collection.concept_sets())
        return known[1]

    def scored(self, reading: Reading, concepts: KnownConcepts) -> Reading:
        """With the terms of the concepts that it names."""
        return self._scored(reading, concepts, concepts.names, ())

    def taught(self, concepts: KnownConcepts, name: str, outer: tuple[str, ...] = ()) -> Taught:
        """`outer` are the sets whose captions led here, and whose names are therefore plain words."""
        with self._lock:
            known = self._by_name.setdefault(concepts, {})
        if (name, outer) not in known:
            known[name, outer] = self._recalled(concepts, name, outer)
        return known[name, outer]

    def _scored(
        self, reading: Reading, concepts: KnownConcepts, names: ConceptNames, outer: tuple[str, ...]
    ) -> Reading:
        def term(name: str) -> tuple[str, Term]:
            taught = self.taught(concepts, name, outer)
            return taught.word, taught.lesson.term

        return with_concepts(reading, names, term)

    def _recalled(self, concepts: KnownConcepts, name: str, outer: tuple[str, ...]) -> Taught:
        (owner, concept), reading = concepts.owner(name), None
        if concept.caption:
            outer = (*outer, owner.name)
            names = ConceptNames(name for each in concepts.sets() if each.name not in outer for name in each.names)
            mention = unbracket(concept.caption)
            read = self._encoder.reading(
                mention.caption if mention else concept.caption, mention.span if mention else None, names
            )
            reading = self._scored(self._encoder.probe.checkable(read), concepts, names, outer)
        judged = tuple(concepts.judged(owner.name))
        content = concept, reading, judged, (revision := self._collection.revision())
        with self._lock:
            taught = self._by_content.get(content)
        if taught is None:
            taught = self._learned(concept, reading, judged, revision)
            with self._lock:
                self._by_content[content] = taught
        return taught

    def _learned(
        self, concept: Concept, reading: Reading | None, judged: Sequence[JudgedPhoto], revision: Revision
    ) -> Taught:
        marks, carried = list[PhotoMarks](), []
        for each in judged:
            marks += (own := self._marks(each, concept.name, revision))
            if not own and concept.name in each.carried:
                carried.append(Carried.decode(each.carried[concept.name]))
        word = None if reading else concept.word if carried else self._starting_word(concept.name, marks)
        broader = bool(word) and words_of(word or "") != words_of(concept.name)
        reading = reading or self._plain(word or concept.name)
        lesson = learn(self._teachable(reading), marks, carried, remember=True, broader=broader)
        return Taught(word or reading.subjects[0].word, lesson, marks)

    def _read_marks(self, judged: JudgedPhoto, name: str, revision: Revision) -> list[PhotoMarks]:
        """`revision` is for the cache."""
        stored = ((photo, self._gallery.boxes(photo)) for photo in judged.photos)
        return [marks_of(photo, boxes, judged, name) for photo, boxes in stored if boxes is not None]

    def _starting_word(self, name: str, marks: Sequence[PhotoMarks]) -> str:
        """The concept's name, or else the detector's label that fits its right examples best, as "dog" does Rex's."""
        if not (marks := [each for each in marks if len(each.right)][:_PHOTOS_TRIED]):
            return name
        right = joined(marks, "right")
        labels = Counter(patch.label for patch in self._collection.patches(right) if patch and patch.label)

        def fit(word: str) -> float:
            logits = self._teachable(self._plain(word)).describe([each.photo for each in marks], right).logits
            return float(log_sigmoid(logits).sum()) / len(right) + _OWN_NAME * (word == name)

        return max(dict.fromkeys([name, *(label for label, _ in labels.most_common(_LABELS_TRIED))]), key=fit)

    def _plain(self, word: str) -> Reading:
        return self._encoder.checked_reading(Mention.alone(word.replace("_", " ")))

    def _teachable(self, reading: Reading) -> Teachable:
        probe = self._encoder.probe
        (term,) = probe.terms([reading], self._encoder.reader, [1])
        return probe.teachable(term, Scope(self._gallery))
