"""Puts the words of other languages in the parser's order: a noun, and then each verb or preposition before its object."""

from dataclasses import dataclass, field

from probe.reading.grammar import Grammar
from probe.reading.phrases import Phrase
from probe.reading.tokens import Token, joined

_POSTPOSITIONS = ("side", "near", "above", "below", "inside", "over", "on", "beyond")
_CONJUNCTIONS = ("and", "or", "comma")
_VERTICAL = {"above": "top", "over": "top", "on": "top", "below": "bottom"}


def verbs_first(tokens: list[Token], grammar: Grammar) -> list[Token]:
    """ ", der ein Pferd reitet" becomes "der reitet ein Pferd"."""
    found: list[Token] = []
    opened = 0
    for at, token in enumerate([*tokens, Token("", 0, 0, "comma")]):
        if token.role in ("comma", "and") and opened and len(found) > opened + 1:
            last = found[-1]
            if last.role in ("wear", "with", "be") or (last.role == "word" and grammar.finite.search(last.text)):
                last.role = "verb" if last.role == "word" and not last.marked else last.role
                found.insert(opened, found.pop())
        if token.role in ("comma", "and"):
            opened = len(found) + 1 if opened and token.role == "and" else 0
        follows_comma = bool(found) and found[-1].role == "comma"
        opens_clause = at + 1 < len(tokens) and tokens[at + 1].role in ("article", "no", "not", "on", "inside", "near")
        if token.role == "relative" or (token.text in grammar.relative_articles and (follows_comma or opens_clause)):
            token.role, token.value = "relative", "final"
            if follows_comma:
                found.pop()
            opened = len(found) + 1
        found.append(token)
    return found[:-1]


@dataclass
class _Unit:
    """Nouns that "or" joins, with the words that tie them to the head."""

    before: list[Token] = field(default_factory=list)
    nouns: list[Token | Phrase] = field(default_factory=list)
    after: list[Token] = field(default_factory=list)

    def ties(self) -> list[Token]:
        return [token for token in self.before + self.after if token.role not in (*_CONJUNCTIONS, "filler", "topic")]


def head_first(items: list[Token | Phrase], grammar: Grammar) -> list[Token | Phrase]:
    """For languages in which clauses come before their noun. The head is the last noun that nothing ties to another."""
    units = _units(items, grammar)
    with_nouns = [unit for unit in units if unit.nouns]
    if not with_nouns:
        return items
    free = [unit for unit in with_nouns if all(token.role in ("be", "number", "ordinal") for token in unit.ties())]
    head = (free or with_nouns)[-1]
    place = units.index(head)
    found: list[Token | Phrase] = list(head.nouns)
    is_nested = False
    for unit in [*reversed(units[:place]), *units[place + 1 :]]:
        ties = _ties(unit, grammar)
        if unit.nouns and not ties:
            is_listed = any(token.role in _CONJUNCTIONS for token in unit.after + unit.before + head.before)
            ties = [Token("", 0, 0, "and" if is_listed else "of")]
        found += [*([] if is_nested else [Token("", 0, 0, "comma", "apart")]), *ties, *unit.nouns]
        is_nested = any(token.role in ("near", "left_of", "right_of", "beyond") for token in ties)
        is_nested = (is_nested or any(isinstance(noun, Phrase) and noun.head.marked for noun in unit.nouns)) and (
            unit in units[max(place - 8, 0) : place]
        )
    own = [token for token in head.ties() if token.role in ("number", "ordinal", "verb", "not", "without")]
    return [*found, Token("", 0, 0, "comma", "apart"), *own]


def _units(items: list[Token | Phrase], grammar: Grammar) -> list[_Unit]:
    units = [_Unit()]
    gap: list[Token] = []
    for item in [*items, None]:
        if isinstance(item, Token):
            gap.append(item)
            continue
        last = units[-1]
        is_denied = any(token.role in ("without", "not") for token in last.before)
        if item and last.nouns and len(gap) == 1 and (gap[0].role == "or" or (gap[0].role == "and" and is_denied)):
            last.nouns += [*gap, item]
        else:
            cut = len(gap)
            if item and not grammar.verb_last:
                ends = [at + 1 for at, token in enumerate(gap) if token.role == "of"]
                cut = ends[-1] if ends else int(bool(last.nouns and gap and gap[0].role in _POSTPOSITIONS))
            last.after = gap[:cut]
            if item:
                units.append(_Unit(gap[cut:], [item]))
        gap = []
    return units


def _ties(unit: _Unit, grammar: Grammar) -> list[Token]:
    """The unit's function words and verb, as they would stand before its nouns in English."""
    ties = unit.ties()
    roles = {token.role for token in ties}
    if len(unit.nouns) == 1 and isinstance(unit.nouns[0], Phrase) and unit.nouns[0].head.value == "photo":
        unit.nouns = []
    for token in ties:
        if not unit.nouns and (token.role == "side" or token.role in _VERTICAL):
            token.role, token.value = "place", token.value or _VERTICAL[token.role]
        elif token.role == "side":
            across = token.value.split()[-1]
            token.role = {"left": "left_of", "right": "right_of", "middle": "inside", "bottom": "below"}.get(
                across, "on"
            )
    if "verb" in roles and not grammar.verb_last:
        ties = [token for token in ties if token.role != "on"] if any("在" in token.text for token in ties) else ties
    elif roles & {*_POSTPOSITIONS, "verb", "wear"}:
        for token in ties:
            token.role = "filler" if token.role == "preposition" else token.role
    if "be" in roles and unit.nouns and not roles & {*_POSTPOSITIONS, "verb"}:
        ties = [joined([token], "with") if token.role == "be" else token for token in ties]
    is_doer = any(token.role == "topic" for token in unit.after) if grammar.verb_last else not unit.before
    if "verb" in roles and unit.nouns and is_doer and not roles & {*_POSTPOSITIONS}:
        ties.append(Token("", 0, 0, "by"))
    for token in ties:
        if token.role == "without" and "verb" in roles:
            token.role = "not"
        elif token.role == "preposition" and not roles & {*_POSTPOSITIONS, "verb"}:
            token.role = "on"
    first = {"number": 0, "ordinal": 0, "extreme": 0, "not": 1, "verb": 2, "wear": 2}
    return sorted((token for token in ties if token.role != "of"), key=lambda token: first.get(token.role, 3))
