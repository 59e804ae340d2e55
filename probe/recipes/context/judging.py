"""Terms that give every region a probability, so that clauses can join them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Protocol

from probe.recipes.context.visual.photos import Photos
from probe.retrieval.scope import Example, Scope
from probe.retrieval.stages import Retriever, Term
from store.records import Floats


class Logits(NamedTuple):
    """For each region: that it is the term's kind of thing, and that it is all that the term says."""

    kind: Floats
    whole: Floats


@dataclass(frozen=True)
class Judge:
    retrieve: Retriever
    logits: Callable[[Photos], Logits]


class RegionTerm(Term, Protocol):
    def judge(self, scope: Scope) -> Judge: ...

    def refined(self, right: Sequence[Example], wrong: Sequence[Example]) -> "RegionTerm": ...
