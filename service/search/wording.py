"""What the command line and the contact sheets say about an answer."""

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from service.schemas import Hit, PickedWord

LIKELY = 0.5
WEAK = 0.2
"""From this probability on, a hit is weak evidence. The page has the same two numbers."""
UNLIKELY_HEADING = f"Unlikely (under {LIKELY:.0%}):"
NOT_CALIBRATED = (
    "The probe is not calibrated, so these are scores. They order the hits, but say nothing of how likely each is."
)


def is_unlikely(probability: float | None) -> bool:
    return probability is not None and probability < LIKELY


def percent(probability: float) -> str:
    """Rounded down, so that no unlikely hit reads 50%, and none but a marked one 100%."""
    return f"{math.floor(round(100 * probability, 4))}%"


def sureness(probability: float | None, score: float) -> str:
    return f"{score:.2f}" if probability is None else percent(probability)


def bracket(caption: str, span: tuple[int, int]) -> str:
    return f"{caption[: span[0]]}[{caption[span[0] : span[1]]}]{caption[span[1] :]}"


def bracketed(query: "PickedWord") -> str:
    """The query as a user would type it."""
    if query.picked == "caption" or not query.caption:
        return query.caption or query.word
    return bracket(query.caption, query.span)


def _stands_alone(query: "PickedWord") -> bool:
    return query.word == query.caption.strip()


def _asked(query: "PickedWord") -> str:
    return query.word if _stands_alone(query) else bracketed(query)


def weak_evidence(query: "PickedWord", best: float) -> str:
    return (
        f"The evidence for '{_asked(query)}' is weak, at most {percent(best)}, but the order may still be good. "
        "If a search's first hits are right, mark a few or lower the cut."
    )


def reading_remarks(query: "PickedWord") -> list[str]:
    """How the caption was understood, where that is not plain."""
    said, reading = [], query.reading
    if query.picked == "guessed" and not _stands_alone(query):
        said.append(f"Looked for '{query.word}'. To choose another word, put it in brackets: \"{bracketed(query)}\".")
    if reading and reading.denied and query.picked == "caption":
        said.append(f"Read as: photos without {reading.in_one_line()}.")
    elif reading and (reading.clauses or reading.subjects[1:]):
        said.append(f"Read as: {reading.in_one_line()}.")
    if query.concepts:
        said.append(f"Used the taught concept{'s' * (len(query.concepts) > 1)} {', '.join(map(repr, query.concepts))}.")
    if reading and reading.unchecked:
        said.append(f"Cannot check: {'; '.join(reading.unchecked)}. The hits may not fit those words.")
    return said


def remarks(query: "PickedWord", hits: Sequence["Hit"], offset: int = 0) -> list[str]:
    """What a reader should know before looking at the hits."""
    said = reading_remarks(query)
    if hits and query.picked != "caption":
        if all(hit.probability is None for hit in hits):
            said.append(NOT_CALIBRATED)
        elif all(is_unlikely(hit.probability) for hit in hits):
            best = max(hit.probability or 0 for hit in hits)
            nothing = f"Nothing {'more ' if offset else ''}is likely to be '{_asked(query)}'. These come nearest."
            said.append(weak_evidence(query, best) if best >= WEAK and not offset else nothing)
    return said
