"""Changing a reading's clauses."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from probe.reading.parts import Clause, Reading


def is_strict(clause: Clause) -> bool:
    """Whether it says something that a model of whole captions cannot see in a photo."""
    return clause.negated or clause.kind not in ("with", "near", "inside", "verb")


def unchecking(reading: Reading, unable: Callable[[Clause], bool]) -> Reading:
    """With the words of some clauses among the unchecked ones."""
    texts = [clause.text or clause.kind for clause in reading.clauses if unable(clause)]
    kept = tuple(clause for clause in reading.clauses if not unable(clause))
    return replace(reading, clauses=kept, unchecked=tuple(dict.fromkeys([*reading.unchecked, *texts])))


def with_clauses(reading: Reading, clauses: Sequence[Clause]) -> Reading:
    """What is affirmed loses the words of each clause that is not kept as it was."""
    affirmed, (start, stop) = reading.affirmed, reading.affirmed_span
    for text in (clause.text for clause in reading.clauses if clause.text and clause not in clauses):
        before, word, after = affirmed[:start], affirmed[start:stop], affirmed[stop:]
        before, after = (before, after.replace(text, "", 1)) if text in after else (before.replace(text, "", 1), after)
        before = before.lstrip()
        affirmed, start, stop = before + word + after.rstrip(), len(before), len(before) + len(word)
    return replace(reading, clauses=tuple(clauses), affirmed=affirmed, affirmed_span=(start, stop))
