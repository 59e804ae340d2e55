"""A word in its caption."""

import unicodedata
from dataclasses import dataclass
from functools import lru_cache
from itertools import islice

import regex

from store.errors import InvalidInputError

# Scripts written without spaces have no word edges to respect.
UNSPACED = regex.compile(r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}ー]")
LETTER = rf"[\w--{UNSPACED.pattern}]"
_JOINED = regex.compile(f"{LETTER}{LETTER}", regex.V1)
_BRACKETED = regex.compile(r"\[([^\[\]]*)\]")


@dataclass(frozen=True)
class Mention:
    """`span` is the word's start and end in the caption, in code points."""

    caption: str
    span: tuple[int, int]
    language: str = "en"

    @property
    def word(self) -> str:
        return self.caption[self.span[0] : self.span[1]]

    @classmethod
    def alone(cls, word: str) -> "Mention":
        return cls(word, (0, len(word)))


def locate(
    caption: str, word: str | None = None, occurrence: int | None = None, span: tuple[int, int] | None = None
) -> Mention:
    """Find a whole word or phrase, ignoring case, or take the span."""
    if span is not None:
        if word is not None or occurrence is not None:
            raise InvalidInputError("Give either a word or a span, not both.")
        if not 0 <= span[0] < span[1] <= len(caption):
            raise InvalidInputError(f"The span {list(span)} is not inside the caption's {len(caption)} characters.")
        if caption[span[0] : span[1]].isspace():
            raise InvalidInputError(f"The span {list(span)} holds only white space.")
        return Mention(caption, span)
    if word is None or not word.strip():
        raise InvalidInputError("Say which word of the caption to look for: give a word or a span.")
    wanted = 1 if occurrence is None else occurrence
    if wanted < 1:
        raise InvalidInputError("Occurrences are counted from 1.")
    spans = (match.span() for match in _pattern(word).finditer(caption, overlapped=True))
    found = list(islice((span for span in spans if _is_whole(caption, span)), wanted))
    if not found:
        raise InvalidInputError(f"'{word}' is not a whole word of the caption.")
    if len(found) < wanted:
        raise InvalidInputError(
            f"'{word}' occurs {len(found)} time(s) in the caption, so there is no occurrence {wanted}."
        )
    return Mention(caption, found[-1])


def unbracket(text: str) -> Mention | None:
    """Read "he swings a [bat]". None without brackets."""
    marked = list(_BRACKETED.finditer(text))
    if not marked:
        return None
    if len(marked) > 1:
        raise InvalidInputError('Put only one word or phrase in brackets, as in "he swings a [bat]".')
    (start, stop), word = marked[0].span(), marked[0][1]
    if not word.strip():
        raise InvalidInputError('The brackets are empty. Put a word in them, as in "he swings a [bat]".')
    return Mention(text[:start] + word + text[stop:], (start, start + len(word)))


@lru_cache(maxsize=4096)
def _pattern(word: str) -> regex.Pattern[str]:
    forms = dict.fromkeys([word, unicodedata.normalize("NFC", word), unicodedata.normalize("NFD", word)])
    phrases = (r"\s+".join(map(regex.escape, form.split())) for form in forms)
    return regex.compile("|".join(phrases), regex.IGNORECASE | regex.FULLCASE)


def _is_whole(caption: str, span: tuple[int, int]) -> bool:
    return not any(edge and _JOINED.match(caption, edge - 1) for edge in span)
