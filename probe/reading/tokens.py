"""From a caption as typed to its words, each with its role in the grammar."""

import unicodedata
from bisect import bisect_left
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

import regex

from probe.reading.grammar import Grammar, Vocabulary
from probe.reading.languages import grammar_of
from probe.reading.parts import Span

_LETTER = r"[\p{L}\p{M}\p{N}]"
_WORD = regex.compile(
    rf"(?:[cdjlmnst]|qu|un|jusqu|[dn]ell|sull)'(?=\p{{L}})(?!s\b)|ال(?=\p{{L}}{{2}})"
    rf"|{_LETTER}+(?:(?:['-]|(?<=\d)[.:,](?=\d)){_LETTER}+)*|\p{{So}}|[,;.:!?。、&+/]|(?<!\S)-(?=\p{{L}})"
)
_PLAIN = str.maketrans("’‘ʼ`´‐‑−", "'''''---")
_SIGNS = dict.fromkeys(",;.:!?。、", "comma") | {"-": "without", "&": "and", "+": "and", "/": "or"}
_LONGEST_NAME = 3

CONTENT = ("word", "size", "verb", "adjective", "loose")


@dataclass(eq=False, slots=True)
class Token:
    """`text` is NFKC in lower case. `start` and `end` are in the caption as typed. Content has the role "word"."""

    text: str
    start: int
    end: int
    role: str = "word"
    value: str = ""
    marked: bool = False
    capital: bool = False
    spaced: bool = True  # Whether a space goes before it.


def say(tokens: Iterable[Token]) -> str:
    ordered = sorted(dict.fromkeys(token for token in tokens if token.text), key=lambda token: token.start)
    befores = ["'", *(token.text for token in ordered)]
    spaces = (token.spaced and not before.endswith(("'", "-")) for token, before in zip(ordered, befores, strict=False))
    return "".join(" " * space + token.text for token, space in zip(ordered, spaces, strict=True))


def joined(tokens: list[Token], role: str = "word", value: str = "") -> Token:
    first, marked = min(tokens, key=lambda token: token.start), any(token.marked for token in tokens)
    end = max(token.end for token in tokens)
    return Token(say(tokens), first.start, end, role, value, marked, first.capital, first.spaced)


def tokenize(caption: str, span: Span | None, words: Vocabulary, names: Sequence[Span]) -> tuple[list[Token], Grammar]:
    """The words at `span` are `marked`, and at least one of them is a content word. Each of `names` is one word."""
    text, starts, ends = _folded(caption)
    cuts = sorted({bisect_left(starts, at) for each in (span or (), *names) for at in each})
    pieces = [(found[0], found.start()) for found in _WORD.finditer(text)]
    grammar = grammar_of([piece for piece, _ in pieces], words)
    tokens: list[Token] = []
    for whole, at in pieces:
        for piece, start, tag in _segmented(whole, at, cuts, grammar):
            role, _, value = _SIGNS.get(piece, tag).partition(" ")
            if role == "word" and piece.isdecimal() and len(piece) < 3:
                role, value = ("number", f"{int(piece)} {int(piece)}") if int(piece) else ("no", "")
            token = Token(piece, starts[start], ends[start + len(piece) - 1], role, value)
            token.marked = span is not None and token.start < span[1] and span[0] < token.end and piece not in _SIGNS
            token.capital = caption[token.start].isupper()
            before = tokens[-1].text if tokens else ""
            if grammar.segment:
                token.spaced = piece.isascii() and piece.isalpha() and before.isascii() and start == at
            else:
                token.spaced = role != "comma" and role != "of"
            tokens.append(token)
    for start, end in names:
        if len(inside := [at for at, token in enumerate(tokens) if start <= token.start and token.end <= end]) > 1:
            tokens[inside[0] : inside[-1] + 1] = [joined([tokens[at] for at in inside])]
    return _with_roles(tokens, grammar, words), grammar


def _folded(caption: str) -> tuple[str, list[int], list[int]]:
    """The text in one form, and where each of its characters starts and ends in the caption."""
    if caption.isascii():
        return caption.lower().translate(_PLAIN), list(range(len(caption))), list(range(1, len(caption) + 1))
    text, starts, ends = [], [], []
    for found in regex.finditer(r"(?s).[\p{M}\uff9e\uff9f\u1160-\u11ff]{0,30}", caption):
        for character in unicodedata.normalize("NFKC", found[0].translate(_PLAIN)).lower():
            if unicodedata.category(character) != "Cf" and character != "\ufe0f":
                text.append(character)
                starts.append(found.start())
                ends.append(found.end())
    return "".join(text), starts, ends


def _segmented(whole: str, at: int, cuts: list[int], grammar: Grammar) -> Iterator[tuple[str, int, str]]:
    """Words with their starts and roles. The span's ends part words only where no letters are joined by it."""
    unspaced = grammar.segment is not None and not whole.isascii()
    for word, role in grammar.segment(whole) if grammar.segment and unspaced else [(whole, "word")]:
        inner = [cut - at for cut in cuts if at < cut < at + len(word)]
        inner = [cut for cut in inner if (unspaced and not grammar.verb_last) or word[cut] == "'"]
        for start, stop in zip([0, *inner], [*inner, len(word)], strict=True):
            if start < stop:
                yield word[start:stop], at + start, "of" if word[start] == "'" else role
        at += len(word)


def _with_roles(tokens: list[Token], grammar: Grammar, words: Vocabulary) -> list[Token]:
    """Joins the longest phrases of the grammar and names of several words."""
    found, at = [], 0
    marked = [token for token in tokens if token.marked]
    pointed = marked[0] if len(marked) == 1 else None
    while at < len(tokens):
        length, role, value = _phrase_at(tokens, at, grammar, pointed)
        named = _name_at(tokens, at, grammar, words)
        if named > length:
            length, role, value = named, "word", ""
        token = tokens[at] if length < 2 else joined(tokens[at : at + length])
        if length:
            token.role, token.value = role, value
        found.append(token)
        at += max(length, 1)
    marked = [token for token in found if token.marked]
    if marked and not any(token.role == "word" for token in marked):
        marked[-1].role, marked[-1].value = "word", ""
    content = [at for at, token in enumerate(marked) if token.role == "word"]
    between = marked[content[0] : content[-1]] if content else []
    if any(token.role not in ("word", "size", "and", "of") and token.text not in grammar.joiners for token in between):
        # The span holds a whole clause, in which the parser must find the noun.
        for token in marked:
            token.marked = False
    return found


def _phrase_at(tokens: list[Token], at: int, grammar: Grammar, pointed: Token | None) -> tuple[int, str, str]:
    best, phrase = (0, "", ""), ""
    for stop in range(at, len(tokens)):
        phrase += (" " if phrase and not grammar.segment else "") + tokens[stop].text.replace("-", " ")
        if phrase not in grammar.beginnings or tokens[stop] is pointed:
            break
        if phrase in grammar.roles:
            best = (stop - at + 1, *grammar.roles[phrase])
    return best


def _name_at(tokens: list[Token], at: int, grammar: Grammar, words: Vocabulary) -> int:
    if not grammar.segment and grammar.roles.get(tokens[at].text, ("",))[0] != "article":
        for length in range(min(_LONGEST_NAME, len(tokens) - at), 1, -1):
            texts = [token.text for token in tokens[at : at + length]]
            # Who points at "[clock] tower" means the clock.
            is_split = tokens[at].marked and not tokens[at + length - 1].marked
            if not (is_split or texts[0] in _SIGNS or texts[-1] in _SIGNS) and words.is_name(" ".join(texts)):
                return length
    return 0
