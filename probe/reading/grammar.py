"""What the parser needs to know: a language's function words, and which words name things."""

import re
import unicodedata
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Protocol

NEVER = re.compile(r"(?!)")


class Vocabulary(Protocol):
    """The reader asks in lower case."""

    def is_name(self, text: str) -> bool:
        """Whether this is an English name of a thing, its plural, or a taught concept. It must cost nothing."""

    def thingness(self, word: str, language: str) -> float:
        """From 0 to 1, that the word names a thing. It may be slow, and is asked only where grammar leaves a choice."""


@dataclass(frozen=True)
class Grammar:
    """`words` maps a role, and its value if it has one, to phrases with commas between. The roles are:

    - `request` (show me), `photo` (picture), `group` (herd, slice) and `filler` (very), which add nothing
    - `article`, `determiner` (some), `owner` (his), `size` (a describing word that stands before its noun)
    - `pronoun`, `anything`, `nothing`, `nobody`, `relative` (that), `be`, `do` (a verb follows), `topic`
    - `and`, `or`, `comma`, `not`, `no`, `nor`, `with`, `without`, `wear` (a light verb that means "with")
    - `number LEAST [MOST]`, `pair`, `alone`, and `least SHIFT` and `most SHIFT`, which turn a number into a bound
    - `near`, `above`, `below`, `inside`, `over` (above, unless a verb takes it), `on`, `by`, `of`, `preposition`
    - `side PLACE` (on the left), `place PLACE...` (needs no preposition), `part` (corner), `extreme EXTREME`
    - what boxes cannot show: `ordinal`, `unchecked`, `beyond` (a relation to a thing), `than`, `says`

    An article may have the value `one` (a) or `of` (des), `relative` may have `person`, `and` `but`,
    `be` `passive` if its verb comes last, and `nor` may have `second`
    if it denies only after another denial. The patterns are searched for in one word.
    """

    language: str
    words: dict[str, str]
    numerals: str = ""  # From two up, with spaces between.
    script: re.Pattern[str] = NEVER
    spelling: re.Pattern[str] = NEVER  # Rare in English, so it hints at this language.
    participle: re.Pattern[str] = NEVER  # A verb wherever it follows a noun: "riding".
    past: re.Pattern[str] = NEVER  # A verb before a preposition, and elsewhere maybe an adjective: "parked".
    finite: re.Pattern[str] = NEVER  # Maybe a verb: "rides".
    plural: re.Pattern[str] = NEVER
    adverb: re.Pattern[str] = NEVER
    lacking: re.Pattern[str] = NEVER  # Its group is the thing that is lacked: "hatless".
    adjective: re.Pattern[str] = re.compile("")  # Every word that can describe a noun after it.
    joiners: tuple[str, ...] = ()  # They make one name of two nouns. A language that has them puts its nouns first.
    capital_nouns: bool = False
    relative_articles: tuple[str, ...] = ()  # After a comma, these open a clause that ends with its verb.
    segment: Callable[[str], Iterable[tuple[str, str]]] | None = (
        None  # Words and their roles, where no spaces part them.
    )
    verb_last: bool = False

    @cached_property
    def roles(self) -> dict[str, tuple[str, str]]:
        """From a phrase, also as typed without accents, to its role and value."""
        found = {word: ("number", f"{n} {n}") for n, word in enumerate(self.numerals.split(), 2)}
        for key, phrases in self.words.items():
            role, _, value = key.partition(" ")
            found |= {phrase.strip().replace("-", " "): (role, value) for phrase in phrases.split(",")}
        return found if self.segment else {_unaccented(phrase): role for phrase, role in found.items()} | found

    @cached_property
    def beginnings(self) -> frozenset[str]:
        return frozenset(phrase[:stop] for phrase in self.roles for stop in range(1, len(phrase) + 1))

    @cached_property
    def function_words(self) -> frozenset[str]:
        return frozenset(word for phrase in self.roles for word in phrase.split())


def _unaccented(text: str) -> str:
    return re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFD", text))
