"""What the command line, the API and Python programs all call."""

import logging
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Executor
from contextlib import AbstractContextManager, nullcontext
from functools import partial
from pathlib import Path
from typing import Any, Self, TypeVar

from indexer.sources.originals import has_changed
from probe.published import probe_in_use
from probe.query_encoder import QueryEncoder
from probe.retrieval.scope import Example, no_pause
from probe.text.mentions import Mention
from service.schemas import Hit, PatchDetails
from service.search.queries import SearchOptions, SearchQuery, WordQuery
from service.search.results import Patches, SearchResult
from service.search.searcher import Pause, Searcher, Timer
from service.search.words import known_names, pointed_at
from service.validation import parse
from store import Collection, Regions
from store.concepts import picture_key
from store.errors import DamagedError, InvalidInputError, UnavailableError, WordpatchError
from store.events import span_of
from store.index.faiss.hardware import faiss_device
from store.manifest import Publication
from store.progress import Progress, silent

Result = TypeVar("Result")
log = logging.getLogger("wordpatch")


class Engine:
    """Searches a collection and follows it as it changes. Safe to share between threads.

    The collection need not exist yet: until it does, calls raise NotReadyError, which says what to run.
    `progress` is told how far a search with `look_closer` has come.
    """

    def __init__(
        self,
        collection: str | Path,
        device: str = "auto",
        runtime: str = "auto",
        timed: Timer | None = None,
        progress: Progress = silent,
    ) -> None:
        faiss_device(device)
        self.directory, self.device, self.runtime = Path(collection), device, runtime
        self._timed: Timer = timed or (lambda _: nullcontext())
        self._progress = progress
        self._collection: Collection | None = None
        self._searcher: Searcher | None = None
        self._unusable: Publication | None = None
        self._opening, self._loading = threading.Lock(), threading.Lock()

    @property
    def collection(self) -> Collection:
        with self._opening:
            if self._collection is None:
                self._collection = Collection(self.directory)
            return self._collection

    def close(self) -> None:
        with self._opening:
            if self._collection:
                self._collection.close()
            self._collection = self._searcher = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def search(self, caption: str, word: str | None = None, **options: Any) -> SearchResult:
        """`search("he swings a [bat]")` or `search("he swings a bat", "bat")`, with SearchQuery's fields as options.

        Without brackets or a word, the caption's subject is taken, and the answer says which word that is.
        """
        return self.search_many([parse(SearchQuery, {"caption": caption, "word": word, **options})])[0]

    def search_many(
        self,
        queries: Sequence[SearchQuery],
        mentions: Sequence[Mention] | None = None,
        pause: Pause | None = None,
        executor: Executor | None = None,
    ) -> list[SearchResult]:
        """In order, each as it would be alone. `mentions` spares finding the words a second time.

        `pause` is called between bounded steps of the work. It may block, or raise to cancel.
        The queries are encoded together, and then ranked in turn or in the threads of an `executor`.
        """
        located = mentions or [self.locate(query) for query in queries]
        return self._with_searcher(lambda searcher: searcher.search(queries, located, pause or no_pause, executor))

    def locate(self, query: WordQuery) -> Mention:
        """The word that a query points at. Guessing it may take a pass of the text encoder."""
        return pointed_at(query) or self.searcher().guess(query.caption)

    def matches(self, query: SearchQuery, pause: Pause | None = None) -> Iterator[Hit]:
        """Every hit in order, past any page: `k` and `offset` are ignored. Records are read as they are needed."""
        return self.searcher().matches(query, self.locate(query), pause or no_pause)

    def similar(self, patch_id: int, options: SearchOptions | None = None, pause: Pause | None = None) -> Patches:
        """Patches that look like a stored one, which is itself left out."""
        photo = self.collection.patch(patch_id).photo
        example = Example(self.collection.regions(photo), patch_id - photo.id, photo.id)
        asked = (example, options or SearchOptions(), patch_id, pause or no_pause)
        return self._with_searcher(lambda searcher: searcher.similar_to(*asked))

    def similar_to_region(
        self, regions: Regions, row: int, options: SearchOptions | None = None, pause: Pause | None = None
    ) -> Patches:
        """Patches like one region of a photo that is not stored, as the extractor describes it."""
        asked = (Example(regions, row), options or SearchOptions(), -1, pause or no_pause)
        return self._with_searcher(lambda searcher: searcher.similar_to(*asked))

    def patch(self, patch_id: int) -> PatchDetails:
        """A patch's record, with its photo's captions."""
        patch = self.collection.patch(patch_id)
        captions, changed = self.collection.captions(patch.photo), has_changed(self.collection, patch.photo)
        fields = PatchDetails.fields_of(patch) | span_of(self.collection, patch.photo, patch.id)
        fields["key"] = picture_key(patch.photo)
        return PatchDetails(**fields, captions=captions, changed=changed).stored_in(self.directory)

    def searcher(self) -> Searcher:
        """The published probe and index. While one thread loads new ones, the others go on with the old."""
        current = self._searcher
        if current and self._is_fresh(current):
            return current
        if not self._loading.acquire(blocking=current is None):
            assert current
            return current
        try:
            if not (self._searcher and self._is_fresh(self._searcher)):
                self._searcher = self._load()
            return self._searcher
        finally:
            self._loading.release()

    def _is_fresh(self, searcher: Searcher) -> bool:
        published = self.collection.manifest.publication
        return published == searcher.publication or (published is not None and published == self._unusable)

    def _load(self) -> Searcher:
        collection, old = self.collection, self._searcher
        while True:
            publication = collection.manifest.publication
            try:
                if old and old.publication and publication and old.publication.probe == publication.probe:
                    probe, encoder = old.probe, old.encoder
                else:
                    probe = probe_in_use(collection, publication)
                    encoder = QueryEncoder(probe, self.device, self.runtime, partial(known_names, collection))
                return Searcher(collection, publication, probe, encoder, self.device, self._timed, self._progress)
            except (WordpatchError, FileNotFoundError) as error:
                if collection.manifest.publication != publication:
                    continue  # A writer replaced these files while we were opening them.
                if old is None:
                    raise
                log.error("The new probe or index cannot be used, so the old stays: %s", error)
                if isinstance(error, DamagedError | InvalidInputError):
                    self._unusable = publication
                return old

    def _with_searcher(self, work: Callable[[Searcher], Result]) -> Result:
        searcher = self.searcher()
        try:
            return work(searcher)
        except UnavailableError:  # A remote index may have been retired under us.
            if self._is_fresh(searcher):
                raise
            with self._loading:
                self._searcher = self._load()
            return work(self._searcher)


def engine_for(collection: Engine | str | Path) -> AbstractContextManager[Engine]:
    """A caller's engine stays open. One that is made for a folder is closed again."""
    return nullcontext(collection) if isinstance(collection, Engine) else Engine(collection)
