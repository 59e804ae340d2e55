"""Concepts' names as words of a caption."""

import unicodedata
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace

import regex

from probe.reading.grammar import Vocabulary
from probe.reading.parts import Noun, Reading, Span
from probe.retrieval.stages import Term
from probe.text.mentions import UNSPACED
from probe.text.naming import plurals

_UNIT = regex.compile(rf"[[\p{{L}}\p{{M}}\p{{N}}]--{UNSPACED.pattern}]+|{UNSPACED.pattern}", regex.V1)


def words_of(name: str) -> tuple[str, ...]:
    """Two names are the same if these are: `Hard_Hat` is "hard hat"."""
    return tuple(_UNIT.findall(unicodedata.normalize("NFKC", name).casefold()))


class ConceptNames:
    """Finds names in any letter case, and their English plurals. The longest wins."""

    def __init__(self, names: Iterable[str]) -> None:
        exact = {words_of(name): name for name in names}
        self._names = {(*words[:-1], form): name for words, name in exact.items() for form in plurals(words[-1])}
        self._names |= exact
        self._longest = max(map(len, self._names), default=0)

    def __bool__(self) -> bool:
        return bool(self._names)

    def of(self, text: str) -> str | None:
        return self._names.get(words_of(text))

    def find(self, text: str) -> Iterator[tuple[Span, str]]:
        units = list(_UNIT.finditer(text)) if self else []
        words, first = ["".join(words_of(unit[0])) for unit in units], 0
        while first < len(words):
            stops = range(min(first + self._longest, len(words)), first, -1)
            stop = next((stop for stop in stops if tuple(words[first:stop]) in self._names), None)
            if stop:
                yield (units[first].start(), units[stop - 1].end()), self._names[tuple(words[first:stop])]
            first = stop or first + 1

    def used(self, reading: Reading) -> list[str]:
        nouns = (*reading.subjects, *(thing for clause in reading.clauses for thing in clause.things))
        return list(dict.fromkeys(filter(None, (self.of(noun.word) for noun in nouns))))

    def alone(self, reading: Reading) -> str | None:
        """The concept, if the caption asks for nothing else."""
        noun, *others = reading.subjects
        more = others or noun.describing or reading.clauses or reading.unchecked or reading.rest
        return None if more else self.of(noun.word)


@dataclass(frozen=True)
class TaughtVocabulary:
    words: Vocabulary
    concepts: ConceptNames

    def is_name(self, text: str) -> bool:
        return bool(self.concepts.of(text)) or self.words.is_name(text)

    def thingness(self, word: str, language: str) -> float:
        return 1.0 if self.concepts.of(word) else self.words.thingness(word, language)


def with_concepts(reading: Reading, names: ConceptNames, taught: Callable[[str], tuple[str, Term]]) -> Reading:
    """As it is scored. `taught` gives a concept's term, and the plain word that text encoders read in its place."""
    if not (used := {name: taught(name) for name in names.used(reading)}):
        return reading

    def plain(text: str) -> str:
        for (start, stop), name in reversed(list(names.find(text))):
            text = text[:start] + used[name][0] + text[stop:] if name in used else text
        return text

    def noun(said: Noun) -> Noun:
        if (name := names.of(said.word)) is None:
            return said
        word, term = used[name]
        return Noun(word, word.join(said.phrase.rsplit(said.word, 1)), said.describing, term)

    def placed(text: str, span: Span) -> tuple[str, Span]:
        before, word = plain(text[: span[0]]), plain(text[slice(*span)])
        return before + word + plain(text[span[1] :]), (len(before), len(before) + len(word))

    (caption, span), (affirmed, at) = (
        placed(reading.caption, reading.span),
        placed(reading.affirmed, reading.affirmed_span),
    )
    clauses = tuple(replace(clause, things=tuple(map(noun, clause.things))) for clause in reading.clauses)
    subjects = tuple(map(noun, reading.subjects))
    return replace(
        reading, caption=caption, span=span, subjects=subjects, clauses=clauses, affirmed=affirmed, affirmed_span=at
    )
