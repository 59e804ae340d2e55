"""One probe with its encoders and its index: queries go into the pipeline, and records come out."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Executor
from contextlib import AbstractContextManager
from copy import copy
from dataclasses import replace
from functools import lru_cache, partial
from itertools import islice
from typing import Self

from probe.model import Probe
from probe.query_encoder import QueryEncoder
from probe.reading.editing import with_clauses
from probe.reading.parts import Reading
from probe.retrieval.galleries import IndexedGallery
from probe.retrieval.pipeline import page, ranking
from probe.retrieval.scope import Example, Gallery, Scope, no_pause
from probe.retrieval.selection import Ranked, Selection
from probe.retrieval.stages import Stages, Term
from probe.text.mentions import Mention
from service import limits
from service.concepts.known import KnownConcepts
from service.concepts.teacher import Teacher
from service.schemas import Hit, ReadQuery
from service.search.close_ups import CloseUps
from service.search.dates import first_moment, last_moment
from service.search.marks import apply_marks, filtered_notes
from service.search.omissions import count_undated, undated_notes, unembedded_notes
from service.search.other_things import add_other_things
from service.search.queries import MarkedQuery, MatchOptions, SearchOptions, SearchQuery
from service.search.results import Patches, SearchResult
from service.search.words import picked_word
from store import Collection, Patch
from store.errors import InvalidInputError
from store.events import event_of, span_of
from store.index import Filter, LiveIndex
from store.manifest import Publication
from store.progress import Progress, silent
from store.roots import as_stored

Timer = Callable[[str], AbstractContextManager[object]]
Pause = Callable[[], None]
_RECORDS_PER_STEP = 128
_FRAMES_KEPT = 1024


class Searcher:
    def __init__(
        self,
        collection: Collection,
        publication: Publication | None,
        probe: Probe,
        encoder: QueryEncoder,
        device: str,
        timed: Timer,
        progress: Progress = silent,
    ) -> None:
        self.collection, self.publication, self.probe, self.encoder = collection, publication, probe, encoder
        self.index = LiveIndex(collection, probe, publication.index if publication else None, device)
        self.gallery = IndexedGallery(collection, self.index)
        self.teacher = Teacher(self.gallery, encoder)
        self._photos: frozenset[int] | None = None
        self._timed, self.close_ups = timed, CloseUps(collection, device, progress)

    def search(
        self,
        queries: Sequence[SearchQuery],
        mentions: Sequence[Mention],
        pause: Pause = no_pause,
        executor: Executor | None = None,
    ) -> list[SearchResult]:
        if not queries:
            return []
        with self._timed("encode"):
            known = [self.concepts(query) for query in queries]
            readings = list(map(self.reading, queries, mentions, known))
            scored = list(map(self.teacher.scored, readings, known))
            terms = self.probe.terms(scored, self.encoder.reader, [query.context for query in queries])
        run = executor.map if executor and len(queries) > 1 else map
        return list(run(partial(self._result, pause=pause), queries, mentions, known, readings, scored, terms))

    def _result(
        self,
        query: SearchQuery,
        mention: Mention,
        concepts: KnownConcepts,
        reading: Reading,
        scored: Reading,
        term: Term,
        pause: Pause,
    ) -> SearchResult:
        pause()
        with self._timed("search"):
            stages, scope, selection = self._plan(query, scored, term, pause)
            shown, more = page(ranking(stages, scope, selection), query.offset, query.k)
        with self._timed("records"):
            patches = list(self.hits(shown, query.whole_photos, pause))
            add_other_things(self.collection, patches, shown, stages, scored)
        read = ReadQuery(tokens=list(term.tokens), **picked_word(query, mention, reading, concepts.names))
        exact = query.exact or query.whole_photos or not self.index.approximate
        undated, following = self.undated(query), _following(query, more)
        notes = [*undated_notes(undated), *self.unembedded_notes(query.whole_photos), *self.mark_notes(query)]
        return SearchResult(
            query=read, patches=patches, exact=exact, next_offset=following, undated=undated, notes=notes
        )

    def concepts(self, query: MarkedQuery) -> KnownConcepts:
        return KnownConcepts(self.collection, ()) if query.ignore_concepts else self.teacher.stored()

    def reading(self, query: SearchQuery, mention: Mention, concepts: KnownConcepts | None = None) -> Reading:
        """With the query's own clauses, if it sends any. A context of 0 leaves the word alone."""
        self.encoder.require_readable(mention)
        whole = query.whole_photos and mention.word == mention.caption
        names = (concepts or self.concepts(query)).names
        reading = self.encoder.reading(mention.caption, None if whole else mention.span, names)
        if reading.denied and query.whole_photos:
            return replace(reading, unchecked=())
        if query.clauses is not None:
            reading = with_clauses(reading, [clause.part() for clause in query.clauses])
        if not (query.context or query.whole_photos):
            return replace(reading, clauses=(), unchecked=())
        return self.probe.checkable(reading)

    def matches(self, query: SearchQuery, mention: Mention, pause: Pause = no_pause) -> Iterator[Hit]:
        return self.hits(self.ranked(query, mention, pause), query.whole_photos, pause)

    def ranked(
        self, query: SearchQuery, mention: Mention, pause: Pause = no_pause, concepts: KnownConcepts | None = None
    ) -> Iterator[Ranked]:
        """The same without their records. `concepts` take the place of the stored ones."""
        concepts = concepts or self.concepts(query)
        reading = self.teacher.scored(self.reading(query, mention, concepts), concepts)
        (term,) = self.probe.terms([reading], self.encoder.reader, [query.context])
        hits, photos = ranking(*self._plan(query, reading, term, pause)), self._photos
        return hits if photos is None else (hit for hit in hits if hit.photo in photos)

    def rankings(
        self, queries: Sequence[SearchQuery], mentions: Sequence[Mention], gallery: Gallery | None = None
    ) -> Iterator[Iterator[Ranked]]:
        """Of queries that are encoded together. With a `gallery`, only its patches compete."""
        known = list(map(self.concepts, queries))
        readings = list(map(self.teacher.scored, map(self.reading, queries, mentions, known), known))
        terms = self.probe.terms(readings, self.encoder.reader, [query.context for query in queries])
        return (ranking(*self._plan(*each, no_pause, gallery)) for each in zip(queries, readings, terms, strict=True))

    def among(self, photos: frozenset[int] | None) -> Self:
        """A searcher whose `ranked` gives only those photos' hits, as they are in the whole collection."""
        narrowed = copy(self)
        narrowed._photos = photos
        return narrowed

    def terms(self, mentions: Sequence[Mention], context: float = 1.0) -> Iterator[Term]:
        """As the encoder's, with the stored concepts."""
        concepts = self.teacher.stored()
        readings = (self.encoder.checked_reading(mention, concepts.names) for mention in mentions)
        return self.encoder.read_terms((self.teacher.scored(each, concepts) for each in readings), context)

    def undated(self, options: MatchOptions) -> int:
        return count_undated(self.collection, self.filter(options))

    def unembedded_notes(self, whole_photos: bool = False) -> list[str]:
        return unembedded_notes(self.collection, whole_photos) if self.probe.card.embeddings else []

    def mark_notes(self, query: SearchQuery) -> list[str]:
        return filtered_notes(self.collection, query.right, self.filter(query)) if query.right else []

    def require_calibration(self) -> None:
        if not self.probe.card.calibrated:
            raise InvalidInputError(
                "The probe in use has no calibration, so its hits have no probability to cut at. "
                "Run `wordpatch upgrade`, or `wordpatch train` with more captions."
            )

    def similar_to(
        self, example: Example, options: SearchOptions, leave_out: int = -1, pause: Pause = no_pause
    ) -> Patches:
        with self._timed("similar"):
            own = event_of(self.collection.photo(example.photo), leave_out) if example.photo is not None else None
            unwanted = frozenset([own] if own and not options.every_frame else [])
            selection = replace(self._selection(options), left_out=frozenset([leave_out]), unwanted=unwanted)
            hits = ranking(self.probe.similar_stages(example), self._scope(options, pause), selection)
            shown, more = page(hits, options.offset, options.k)
        patches, undated, following = list(self.hits(shown)), self.undated(options), _following(options, more)
        notes = undated_notes(undated)
        return Patches(patches=patches, exact=False, next_offset=following, undated=undated, notes=notes)

    def things(self, caption: str) -> list[Mention]:
        return self.encoder.things(caption, self.teacher.stored().names)

    def guess(self, caption: str) -> Mention:
        reading = self.encoder.reading(caption, None, self.teacher.stored().names)
        if reading.denied:
            raise InvalidInputError(
                "The caption only says what is not there, so there is nothing to box. Name a thing too, as in "
                '"a beach without people", or search whole photos.'
            )
        return Mention(caption, reading.span)

    def hits(self, ranked: Iterable[Ranked], whole_photos: bool = False, pause: Pause = no_pause) -> Iterator[Hit]:
        """With their records. A patch that was removed a moment ago has none, and drops out."""
        remaining = iter(ranked)
        while step := list(islice(remaining, _RECORDS_PER_STEP)):
            for hit, patch in zip(step, self.collection.patches(hit.id for hit in step), strict=True):
                if patch:
                    fields = _photo_fields(patch) if whole_photos else Hit.fields_of(patch)
                    fields |= span_of(self.collection, patch.photo, None if whole_photos else patch.id)
                    record = Hit(**fields, score=hit.score, probability=hit.probability)
                    yield record.stored_in(self.collection.directory)
            if len(step) == _RECORDS_PER_STEP:
                pause()

    def _plan(
        self, query: SearchQuery, reading: Reading, term: Term, pause: Pause, gallery: Gallery | None = None
    ) -> tuple[Stages, Scope, Selection]:
        scope = self._scope(query, pause)
        selection = replace(self._selection(query, query.whole_photos), min_probability=query.min_probability)
        if query.whole_photos:
            if query.right or query.wrong or query.min_probability or query.look_closer:
                raise InvalidInputError("Marks, min_probability and look_closer apply to patches, not to whole photos.")
            return self.probe.photo_stages(reading, self.encoder.reader), scope, selection
        if query.min_probability:
            self.require_calibration()
        if query.right or query.wrong:
            term, selection = apply_marks(self.collection, query, self.probe.teachable(term, scope), scope, selection)
        # A close look goes to the collection's best hits, so it must see them all.
        where = scope.where if query.look_closer else replace(scope.where, photos=self._photos)
        scope = replace(scope, gallery=gallery or self.gallery, where=where)
        stages = term.stages(scope)
        if query.look_closer:
            stages = replace(stages, inspect=self.probe.inspector(reading, self.encoder.reader, self.close_ups))
        return stages, scope, selection

    def _selection(self, options: MatchOptions, whole_photos: bool = False) -> Selection:
        selection = Selection(options.per_photo, options.max_overlap, every_frame=options.every_frame)
        if not self.collection.counts().frames:
            return selection
        photo_of = lru_cache(_FRAMES_KEPT)(self.collection.photo)
        return replace(selection, event_of=lambda hit: event_of(photo_of(hit.photo), None if whole_photos else hit.id))

    def _scope(self, options: SearchOptions, pause: Pause = no_pause) -> Scope:
        return Scope(self.gallery, self.filter(options), options.exact, pause)

    def filter(self, options: MatchOptions) -> Filter:
        where = options.filter
        dates = (first_moment(where.taken_from), last_moment(where.taken_to))
        root = where.root and as_stored(self.collection.manifest.roots, where.root)
        return Filter(tuple(where.labels), root, where.folder, where.min_confidence, *dates)


def _following(options: SearchOptions, more: bool) -> int | None:
    stop = options.offset + options.k
    return stop if more and stop <= limits.OFFSET else None


def _photo_fields(patch: Patch) -> dict[str, object]:
    """A whole photo is a hit under the id of its first patch."""
    fields, box = Hit.fields_of(patch), (0.0, 0.0, float(patch.photo.width), float(patch.photo.height))
    return fields | {"box": box, "label": "", "attribute": "", "confidence": 1.0, "url": fields["photo_url"]}
