"""Several texts as one list of tokens, so that a pass reads the tower's weights once for all of them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from store.records import Ids


@dataclass(frozen=True, eq=False)
class TextPlan:
    """`length` is the text's row in `Carriers`. Only the first layer reads the positions `first_sources`, and only the
    later ones `carriers`. The positions `computed` are the carriers and those whose states are wanted."""

    length: int
    first_sources: Ids
    carriers: Ids
    computed: Ids


class Packing(NamedTuple):
    """Where the graph finds each text's tokens. The first layer has all first sources after all computed tokens.

    Attention takes its inputs from a list of single heads' vectors, which has each token's query, key and value. It
    gives each text as many rows as the longest, and `attended` picks those of the computed tokens.
    """

    lengths: Ids  # (texts,)
    queries: Ids  # (texts, most computed, heads)
    first_sources: Ids  # (texts, 2, heads, most first sources)
    sources: Ids  # (texts, 2, heads, most carriers)
    attended: Ids  # (computed tokens,)
    last: Ids  # (texts,): the tokens that are pooled.


def pack(plans: Sequence[TextPlan], heads: int) -> Packing:
    computed = _consecutive([plan.computed for plan in plans], 0)
    first = _consecutive([plan.first_sources for plan in plans], computed[-1][-1] + 1)
    carriers = [rows[plan.computed.searchsorted(plan.carriers)] for plan, rows in zip(plans, computed, strict=True)]
    queries = 3 * heads * _padded(computed)[..., None] + np.arange(heads)
    keys_and_values = np.arange(heads, 3 * heads).reshape(2, heads, 1)
    return Packing(
        np.array([plan.length for plan in plans]),
        queries,
        3 * heads * _padded(first)[:, None, None] + keys_and_values,
        3 * heads * _padded(carriers)[:, None, None] + keys_and_values,
        np.concatenate([text * queries.shape[1] + np.arange(len(rows)) for text, rows in enumerate(computed)]),
        np.array([rows[-1] for rows in computed]),
    )


def _consecutive(parts: Sequence[Ids], start: int) -> list[Ids]:
    stops = np.cumsum([len(part) for part in parts])
    return np.split(start + np.arange(stops[-1]), stops[:-1])


def _padded(lists: Sequence[Ids]) -> Ids:
    """A short list repeats its last entry."""
    places = np.arange(max(map(len, lists)))
    return np.array([each.take(places, mode="clip") for each in lists])
