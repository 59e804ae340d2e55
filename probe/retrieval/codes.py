"""Rescoring whole photos from their codes."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from probe.retrieval.scope import Scope
from probe.retrieval.stages import Candidates
from store.index import Hits, PhotoBlock
from store.index.rows import Mask
from store.records import Floats, Ids

_ROWS_PER_STEP = 8192
_PHOTOS_PER_STEP = 256
_NO_PHOTOS = np.empty(0, np.int64)

Shortlisting = Callable[[PhotoBlock, Mask], tuple[Mask, Floats]]
"""From a block's allowed regions to those of them that got a score, and their scores."""


def proposed(photos: Ids) -> Hits:
    """Photos as candidates, each once."""
    distinct = np.unique(photos).astype(np.int64)
    return Hits(distinct, np.zeros(len(distinct), np.float32), distinct)


def any_candidates(parts: Sequence[Candidates | None], scored: Ids = _NO_PHOTOS) -> Candidates | None:
    """The photos that any part proposes, round by round, and each only once. None if a part needs every photo."""
    if not all(parts):
        return None
    found = list(filter(None, parts))
    photos = np.setdiff1d(np.concatenate([each.hits.ids for each in found]), scored)

    def more(best: Hits) -> Candidates | None:
        further = list(filter(None, (each.more(best) for each in found)))
        return any_candidates(further, np.concatenate([scored, photos])) if further else None

    return Candidates(proposed(photos), all(each.shortlist for each in found), more)


@dataclass(frozen=True)
class CodeRescorer:
    """Scores every region of the candidates' photos. `shortlisted` is a quicker way to the scores of the best."""

    scores: Callable[[PhotoBlock], Floats]
    shortlisted: Shortlisting | None = None

    def __call__(self, scope: Scope, candidates: Candidates | None, needed: int) -> Hits:
        if candidates is None:
            return _scored(scope, scope.index.blocks(scope.where, _ROWS_PER_STEP), self._all_allowed)
        assert candidates.hits.photos is not None
        photos = np.unique(candidates.hits.photos)
        steps = np.split(photos, range(_PHOTOS_PER_STEP, len(photos), _PHOTOS_PER_STEP))
        if candidates.shortlist and self.shortlisted:
            hits = _scored(scope, map(scope.index.gather, steps), self.shortlisted)
            if len(hits) >= needed:
                return hits
        return _scored(scope, map(scope.index.gather, steps), self._all_allowed)

    def _all_allowed(self, block: PhotoBlock, allowed: Mask) -> tuple[Mask, Floats]:
        return allowed, self.scores(block)[allowed]


def _scored(scope: Scope, blocks: Iterable[PhotoBlock], scoring: Shortlisting) -> Hits:
    found = [(np.empty(0, np.int64), np.empty(0, np.float32), np.empty(0, np.int64))]
    for block in filter(len, blocks):
        if len(found) > 1:
            scope.pause()
        kept, scores = scoring(block, scope.index.allowed(block, scope.where))
        found.append((block.ids[kept], scores, block.photos.repeat(block.counts)[kept]))
    return Hits(*map(np.concatenate, zip(*found, strict=True)))
