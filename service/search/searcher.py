"""One probe with its encoders and its index."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from functools import partial

import numpy as np

from probe import Probe, QueryEncoder
from probe.text.mentions import Mention
from service.schemas import Patches, ReadQuery, SearchOptions, SearchQuery, SearchResult
from service.search import ranking
from store import Collection
from store.errors import NotFoundError
from store.index import Filter, Hits, LiveIndex
from store.manifest import Publication
from store.records import Floats

Timer = Callable[[str], AbstractContextManager[object]]
_SIMILAR_CANDIDATES = 300


class Searcher:
    def __init__(
        self,
        collection: Collection,
        publication: Publication | None,
        probe: Probe,
        encoder: QueryEncoder,
        device: str,
        timed: Timer,
    ) -> None:
        self.collection, self.publication, self.probe, self.encoder = collection, publication, probe, encoder
        self.index = LiveIndex(collection, probe, publication.index if publication else None, device)
        self._timed = timed

    def search(self, queries: Sequence[SearchQuery], mentions: Sequence[Mention]) -> list[SearchResult]:
        with self._timed("encode"):
            encoded = self.encoder.encode(mentions, context=[query.context for query in queries])
        alike: dict[tuple[int, Filter, bool], list[int]] = defaultdict(list)
        for row, query in enumerate(queries):
            alike[ranking.first_depth(query), ranking.index_filter(query.filter), query.exact].append(row)
        hits: dict[int, Hits] = {}
        with self._timed("search"):
            for options, rows in alike.items():
                hits.update(zip(rows, self.index.search(encoded.vectors[rows], *options), strict=True))
        results = []
        with self._timed("records"):
            for row, (query, mention) in enumerate(zip(queries, mentions, strict=True)):
                deeper = partial(self._nearest, encoded.vectors[row], query)
                patches, following = ranking.page(self.collection, hits[row], deeper, query)
                read = ReadQuery(word=mention.word, span=mention.span, tokens=list(encoded.tokens[row]))
                results.append(
                    SearchResult(query=read, patches=patches, exact=self._exact(query), next_offset=following)
                )
        return results

    def similar(self, feature: np.ndarray, options: SearchOptions, leave_out: int = -1) -> Patches:
        """The index proposes, and the cosine of the regions' appearance decides."""
        query, appearance = self.probe.query_like(feature), self.probe.appearance(feature)

        def best(depth: int) -> Hits:
            ids = self._nearest(query, options, max(_SIMILAR_CANDIDATES, depth + 1)).ids
            ids, features = self._features(ids[ids != leave_out].tolist())
            return Hits.best([Hits(ids, self.probe.appearance(features) @ appearance)], depth)

        with self._timed("similar"):
            patches, following = ranking.page(self.collection, best(ranking.first_depth(options)), best, options)
        return Patches(patches=patches, exact=False, next_offset=following)

    def _features(self, ids: list[int]) -> tuple[np.ndarray, np.ndarray]:
        found = {}
        for patch in filter(None, self.collection.patches(ids)):
            try:
                found[patch.id] = self.collection.regions(patch.photo).features[patch.id - patch.photo.id].copy()
            except NotFoundError:
                continue
        return np.array(list(found), np.int64), np.reshape(list(found.values()), (-1, self.collection.space.width))

    def _nearest(self, vector: Floats, options: SearchOptions, depth: int) -> Hits:
        return self.index.search(vector[None], depth, ranking.index_filter(options.filter), options.exact)[0]

    def _exact(self, options: SearchOptions) -> bool:
        return options.exact or not self.index.approximate
