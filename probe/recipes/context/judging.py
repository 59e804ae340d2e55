"""Terms that give every region a probability, so that clauses can join them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Protocol

from probe.recipes.context.likeness import Likeness
from probe.recipes.context.retrieve import Hints
from probe.recipes.context.visual.photos import Photos
from probe.recipes.context.visual.products import Factors
from probe.retrieval.scope import Scope
from probe.retrieval.stages import Candidates, Term, Witness
from store.index import Hits
from store.records import Floats, Ids


class Logits(NamedTuple):
    """For each region: that it is the term's kind of thing, and that it is all that the term says."""

    kind: Floats
    whole: Floats


class HintedRetriever(Protocol):
    def __call__(self, scope: Scope, depth: int, hints: Hints = ...) -> Candidates | None: ...


@dataclass(frozen=True)
class Judge:
    """`query` finds the term's regions in the index, for a clause that has it as its other thing. `factors` are
    those that `logits` multiplies the codes with.

    `holding` are the ids of regions around a thing that someone drew, and that has no region of its own.
    """

    retrieve: HintedRetriever
    query: Floats
    factors: Sequence[Factors]
    logits: Callable[[Photos], Logits]
    explain: Callable[[Hits], list[list[Witness]]] | None = None
    holding: Ids | None = None


class RegionTerm(Term, Protocol):
    def judge(self, scope: Scope, lean: Likeness | None = None) -> Judge:
        """`lean` is what the caller will add to the logits, so that the index can look for it too."""
