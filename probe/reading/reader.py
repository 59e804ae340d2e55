"""Reads a caption from the point of view of one of its nouns."""

from collections.abc import Sequence
from dataclasses import replace
from typing import cast

from probe.reading.grammar import Grammar, Vocabulary
from probe.reading.links import Link, Linker
from probe.reading.order import head_first, verbs_first
from probe.reading.parts import Clause, Extreme, Noun, Place, Reading, Relation, Span
from probe.reading.phrases import Chunker, Phrase
from probe.reading.settling import settled, without_request
from probe.reading.tokens import CONTENT, Token, say, tokenize

__all__ = ["Vocabulary", "noun_spans", "read"]

_TURNED = {"left_of": "right_of", "right_of": "left_of", "above": "below", "below": "above"}
_RELATIONS = ("with", "near", "inside", "verb", "and", "beyond", *_TURNED)
_TERSE = 3  # Up to this many content words, articles are dropped. A longer caption reads better with them.
_GLUE = ("and", "or", "comma", "relative", "be", "do", "filler", "topic")


def read(caption: str, span: Span | None, words: Vocabulary, names: Sequence[Span] = ()) -> Reading:
    """With no `span`, the subject is the first noun that is not denied. A caption with no word has an empty subject."""
    tokens, phrases, links, grammar = _parse(caption, span, words, names)
    denied = {thing for link in links if link.negated for thing in link.things}
    marked = [phrase for phrase in phrases if phrase.head.marked]
    marked = marked or [Phrase(token, [token]) for token in tokens if token.marked][-1:]
    within = [phrase for phrase in phrases if span and span[0] < phrase.head.end and phrase.head.start < span[1]]
    candidates = marked or within or [phrase for phrase in phrases if phrase not in denied] or phrases
    if not candidates:
        spare = (
            [token for token in tokens if token.role in CONTENT and not grammar.adverb.search(token.text)]
            or tokens
            or [Token("", 0, len(caption))]
        )
        candidates = [Phrase(spare[0], spare[:1])]
    subject = candidates[0]
    span = span or (subject.head.start, subject.head.end)
    if subject in denied:
        denial = next(link for link in links if link.negated and subject in link.things)
        others = [] if marked else [phrase for phrase in phrases if phrase in denied]
        nouns = tuple(dict.fromkeys(map(_noun, [subject, *others])))
        place = _place_in([subject.head, *subject.describing], subject.head)
        return Reading(caption, span, grammar.language, nouns, (), (_text(denial),), *place, denied=True)

    subjects = _alternatives(subject, links)
    for link in links:
        if link.kind == "adjective" and link.owner and not link.negated:
            link.owner.describing += link.verb
    clauses, unchecked, used = _sorted_out(subjects, links)
    used |= {token for phrase in subjects for token in (phrase.head, *phrase.describing)}
    affirmed = _affirmed(tokens, links, subject.head, len(caption))
    rest = tuple(token.text for token in affirmed if token.role in CONTENT and token not in used)
    nouns = tuple(dict.fromkeys(map(_noun, subjects)))
    return Reading(caption, span, grammar.language, nouns, clauses, unchecked, *_place_in(affirmed, subject.head), rest)


def noun_spans(caption: str, words: Vocabulary, names: Sequence[Span] = ()) -> list[Span]:
    """Where each thing that the caption affirms is named."""
    _, phrases, links, _ = _parse(caption, None, words, names)
    denied = {thing for link in links if link.negated for thing in link.things}
    quoted = {token for link in links if link.kind == "unchecked" for token in link.lead}
    heads = [phrase.head for phrase in phrases if phrase not in denied and phrase.head not in quoted]
    return sorted((head.start, head.end) for head in heads)


def _parse(
    caption: str, span: Span | None, words: Vocabulary, names: Sequence[Span]
) -> tuple[list[Token], list[Phrase], list[Link], Grammar]:
    tokens, grammar = tokenize(caption, span, words, names)
    tokens = without_request(tokens, grammar, words)
    if not grammar.words:
        items = [Phrase(token, [token]) for token in tokens if token.role == "word"]
        return tokens, items, [], grammar
    tokens = settled(verbs_first(tokens, grammar) if grammar.relative_articles else tokens, grammar)
    chunks = Chunker(tokens, grammar, words).chunks()
    tokens.sort(key=lambda token: token.start)
    if grammar.segment:
        chunks = head_first(chunks, grammar)
    return tokens, [item for item in chunks if isinstance(item, Phrase)], Linker(chunks, grammar).linked(), grammar


def _alternatives(subject: Phrase, links: list[Link]) -> list[Phrase]:
    """The subject, and the nouns that "or" joins to it."""
    groups: dict[Phrase | None, list[Phrase]] = {}
    for link in links:
        if link.kind == "or" and link.owner:
            groups.setdefault(link.owner, [link.owner]).extend(link.things)
    group = next((each for each in [*groups.values(), *(link.things for link in links)] if subject in each), [])
    return [subject, *(phrase for phrase in group if phrase is not subject)]


def _sorted_out(subjects: list[Phrase], links: list[Link]) -> tuple[tuple[Clause, ...], tuple[str, ...], set[Token]]:
    """The clauses on the subjects, the unchecked words, and the tokens that those two use."""
    clauses: list[tuple[int, Clause]] = []
    unchecked: list[list[Token]] = []
    used: set[Token] = set()
    counted: set[Phrase] = set()
    own = set(subjects)
    counts = {link.owner: _bounds(link.value) for link in links if link.kind == "number"}
    for link in links:
        is_turned = link.owner is not None and link.owner not in own and any(thing in own for thing in link.things)
        things = [link.owner] if is_turned and link.owner else link.things
        clause = _clauses(link, things, is_turned) if is_turned or link.owner in own else []
        if clause and things:
            # "in one hand" does not say how many hands there are.
            least, most = counts.get(things[0], (None, None)) if link.kind != "inside" or is_turned else (None, None)
            clause = [replace(clause[0], least=least, most=most)]
            counted.add(things[0])
            used |= {token for thing in things for token in (thing.head, *thing.describing)}
        if clause:
            used |= set(link.verb)
            clauses += [(_start(link), each) for each in clause]
        is_stray = not clause and link.negated and link.value != "aside"
        if link.kind in ("unchecked", "beyond") or is_stray:
            unchecked.append(link.tokens())
    counted |= own
    unchecked += [link.lead for link in links if link.kind == "number" and link.owner not in counted]
    used |= {token for tokens in unchecked for token in tokens}
    in_order = [clause for _, clause in sorted(clauses, key=lambda pair: pair[0])]
    texts = [say(_trimmed(tokens)) for tokens in sorted(unchecked, key=lambda tokens: tokens[-1].start)]
    return tuple(dict.fromkeys(in_order)), tuple(dict.fromkeys(filter(None, texts))), used


def _clauses(link: Link, things: list[Phrase], is_turned: bool) -> list[Clause]:
    kind, negated, text = link.kind, link.negated, _text(link)
    if kind == "number":
        least, most = _bounds(link.value)
        return [Clause("number", negated, least=least, most=most, text=text)]
    if kind == "place":
        return [Clause("place", negated, place=cast(Place, place), text=text) for place in link.value.split()]
    if kind == "extreme":
        return [Clause("extreme", negated, extreme=cast(Extreme, link.value), text=text)]
    if not things:
        return (
            [Clause("verb", True, verb=say(link.verb), text=text)] if negated and kind in ("verb", "adjective") else []
        )
    # To deny any shelf is more than "not on the first shelf" asks.
    is_narrowed = kind == "beyond" or any(thing.has("ordinal", "side", "extreme") for thing in things)
    if kind not in _RELATIONS or (negated and is_narrowed):
        return []
    kind = "with" if kind in ("and", "beyond") else _TURNED.get(kind, kind) if is_turned else kind
    passive = bool(link.verb) and link.passive != is_turned
    if is_turned:
        text = say(_trimmed([*things[0].tokens, *link.lead]))
    verb = "".join(" " * token.spaced + token.text for token in link.verb).strip()
    return [Clause(cast(Relation, kind), negated, tuple(map(_noun, things)), verb, passive, text=text)]


def _bounds(value: str) -> tuple[int | None, int | None]:
    least, _, most = value.partition(" ")
    return int(least) or None, max(int(most), int(least)) if most else None


def _noun(phrase: Phrase) -> Noun:
    head, describing = phrase.head, phrase.describing
    inner = [token for token in phrase.tokens if token.role in ("and", "or")]
    said_later = [token for token in describing if token.role == "adjective"]
    text = say([head, *inner, *(token for token in describing if token.role != "adjective")])
    if said_later:
        is_english = said_later[0].text.isascii() and not any(token.start > head.start for token in inner)
        text = f"{say(said_later)} {text}" if is_english else f"{text} {say(said_later)}"
    return Noun(head.text, text, tuple(token.text for token in describing))


def _start(link: Link) -> int:
    return min((token.start for token in link.tokens() if token.text), default=0)


def _trimmed(tokens: list[Token]) -> list[Token]:
    ordered = sorted((token for token in tokens if token.text), key=lambda token: token.start)
    kept = [at for at, token in enumerate(ordered) if token.role not in _GLUE]
    return ordered[kept[0] : kept[-1] + 1] if kept else []


def _text(link: Link) -> str:
    return say(_trimmed(link.tokens()))


def _affirmed(tokens: list[Token], links: list[Link], head: Token, length: int) -> list[Token]:
    denied = bytearray(length + 1)
    for link in links:
        said = [token for token in link.tokens() if token.text]
        if link.negated and said:
            start, end = min(token.start for token in said), max(token.end for token in said)
            denied[start:end] = b"\1" * (end - start)
    is_terse = sum(token.role in CONTENT and not denied[token.start] for token in tokens) <= _TERSE
    kept = [
        token
        for token in tokens
        if token is head or (token.text and not (is_terse and token.role == "article") and not denied[token.start])
        if not (token.role == "of" and not token.spaced and denied[token.start - 1])
    ]
    inner = [at for at, token in enumerate(kept) if token is head or token.role not in (*_GLUE, "of")]
    return kept[inner[0] : inner[-1] + 1] if inner else [head]


def _place_in(tokens: list[Token], head: Token) -> tuple[str, Span]:
    tokens = sorted(tokens, key=lambda token: token.start)
    end = len(say(tokens[: tokens.index(head) + 1]))
    return say(tokens), (end - len(head.text), end)
