"""Puts words in the parser's order: a noun, and then each verb or preposition before its object."""

from dataclasses import dataclass, field

from probe.reading.grammar import Grammar
from probe.reading.phrases import Phrase
from probe.reading.settling import token_at
from probe.reading.tokens import Token, joined

_POSTPOSITIONS = ("side", "near", "above", "below", "inside", "over", "on", "beyond")
_CONJUNCTIONS = ("and", "or", "comma")
_NO_NOUN = ("article", "no", "not", "on", "inside", "near", "with", "without")
_VERTICAL = {"above": "top", "over": "top", "on": "top", "below": "bottom"}


def verbs_first(tokens: list[Token], grammar: Grammar) -> list[Token]:
    """ ", der ein Pferd reitet" becomes "der reitet ein Pferd"."""
    found: list[Token] = []
    opened = 0  # Where the verb of the open clause belongs, if one is open.
    for at, token in enumerate([*tokens, Token("", 0, 0, "comma")]):
        if token.role in ("comma", "and") and opened:
            last = found[-1]
            is_verb = last.role == "word" and grammar.finite.search(last.text) and not (last.capital or last.marked)
            if is_verb or last.role in ("wear", "with", "be"):
                last.role = "verb" if is_verb else last.role
                found.insert(min(opened, len(found) - 1), found.pop())
                opened = len(found) + 1
            opened *= token.role == "and"
        follows_comma = bool(found) and found[-1].role == "comma"
        opens_clause = token_at(tokens, at + 1).role in _NO_NOUN or token_at(tokens, at + 2).role == "wear"
        is_relative = token.text in grammar.relative_articles and bool(found) and (follows_comma or opens_clause)
        if is_relative or token.role == "relative":
            token.role, token.value = "relative", ""
            if follows_comma:
                found.pop()
        if token.role == "relative" or (token.value == "passive" and not opened):
            opened = len(found) + 1
        elif token.value == "passive":
            continue
        found.append(token)
    return found[:-1]


@dataclass(eq=False)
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
    for at in [*reversed(range(place)), *range(place + 1, len(units))]:
        unit = units[at]
        ties = _ties(unit, grammar)
        if unit.nouns and not ties:
            is_listed = any(token.role in _CONJUNCTIONS for token in unit.after + unit.before + head.before[:2])
            ties = [Token("", 0, 0, "with" if is_listed else "of")]
        found += [*([] if is_nested else [Token("", 0, 0, "comma", "apart")]), *ties, *unit.nouns]
        # The clause before a neighbour, or before the marked noun, is about that noun.
        is_neighbour = any(token.role in ("near", "left_of", "right_of", "beyond") for token in ties)
        is_marked = any(isinstance(noun, Phrase) and noun.head.marked for noun in unit.nouns)
        is_nested = 0 < at < place and (is_neighbour or is_marked)
    own = [token for token in head.ties() if token.role in ("number", "ordinal", "verb", "not", "without")]
    is_ranked = any(isinstance(noun, Phrase) and noun.has("ordinal") for noun in head.nouns)
    for token in head.before:
        if token.role == "side":
            token.role = "unchecked" if is_ranked else "place"
            own.append(token)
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
            if not item and gap and last.nouns:
                # What is said of the last noun, as in 狗在左边, does not tie it to another.
                is_said = gap[0].role in (("topic",) if grammar.verb_last else ("preposition", "verb", "not"))
                cut = int(grammar.verb_last) if is_said else cut
            elif item and not grammar.verb_last:
                ends = [at + 1 for at, token in enumerate(gap) if token.role == "of"]
                cut = ends[-1] if ends else int(bool(last.nouns and gap and gap[0].role in _POSTPOSITIONS))
            last.after = gap[:cut]
            is_listed = len(units) > 1 and [token.role for token in units[-2].after] == ["and"]
            if is_listed and any(token.role in ("without", "not") for token in last.after):
                listed = units.pop(-2)
                last.nouns[:0] = [*listed.nouns, *listed.after]
            if item or gap[cut:]:
                units.append(_Unit(gap[cut:], [item] if item else []))
        gap = []
    return units


def _ties(unit: _Unit, grammar: Grammar) -> list[Token]:
    """The unit's function words and verb, as they would stand before its nouns in English."""
    ties = unit.ties()
    roles = {token.role for token in ties}
    only = unit.nouns[0] if len(unit.nouns) == 1 else None
    if isinstance(only, Phrase) and only.head.value == "photo" and not only.head.marked:
        only.head.role, unit.nouns = "filler", []
    if "nobody" in roles:
        return [token for token in ties if token.role == "nobody"]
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
