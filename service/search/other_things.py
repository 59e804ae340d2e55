"""Telling each hit which boxes of its photo its clauses found."""

from collections.abc import Sequence

import numpy as np

from probe.reading.parts import Reading
from probe.retrieval.selection import Ranked
from probe.retrieval.stages import Stages
from service.schemas import Hit, OtherThing
from store import Collection
from store.index import Hits


def add_other_things(
    collection: Collection, hits: Sequence[Hit], ranked: Sequence[Ranked], stages: Stages, reading: Reading
) -> None:
    if not (stages.explain and hits):
        return
    ids, photos, scores, _ = zip(*ranked, strict=True)
    witnesses = dict(zip(ids, stages.explain(Hits(np.array(ids), np.array(scores), np.array(photos))), strict=True))
    for hit in hits:
        found = zip(witnesses[hit.id], collection.patches(each.patch for each in witnesses[hit.id]), strict=True)
        hit.others = [
            OtherThing(
                clause=reading.clauses.index(witness.clause),
                patch_id=patch.id,
                box=[round(side, 2) for side in patch.box],
                probability=witness.chance,
            )
            for witness, patch in found
            if patch
        ]
