"""Ties each verb, preposition and number to the noun that it is about."""

from dataclasses import dataclass, field, replace

from probe.reading.grammar import Grammar
from probe.reading.phrases import Phrase
from probe.reading.tokens import Token

_SPATIAL = ("near", "left_of", "right_of", "above", "below", "inside", "beyond")
_DENYING = ("not", "no", "nor", "without", "nothing", "nobody")
_JOINING = ("and", "or", "comma", "relative")
_VERBS = ("verb", "wear", "adjective")
_IN_VERB = ("verb", "on", "over", "preposition", "with")
_FROM_THING = {"above": "below", "below": "above", "left_of": "right_of", "right_of": "left_of", "near": "near"}
_LONGEST_LEAD = 16
_STANDING_ALONE = ("place", "spot", "extreme", "alone", "unchecked", "ordinal", "number", "side", "lacking")
# After these, a clause is about the thing and not the first noun: "a dog beside a man without a hat".
_YIELDING = ("near", "left_of", "right_of", "beyond", "of", "and")


@dataclass(eq=False)
class Link:
    """`kind` is a clause's, or and, or, of, beyond, adjective, unchecked or loose. `lead` comes before `things`."""

    owner: Phrase | None
    kind: str
    lead: list[Token]
    things: list[Phrase] = field(default_factory=list)
    negated: bool = False
    verb: list[Token] = field(default_factory=list)
    passive: bool = False
    value: str = ""

    def tokens(self) -> list[Token]:
        return [*self.lead, *(token for thing in self.things for token in thing.tokens)]


class Linker:
    def __init__(self, items: list[Token | Phrase], grammar: Grammar) -> None:
        self.items, self.grammar = items, grammar
        self.links: list[Link] = []
        self.lead: list[Token] = []
        self.first: Phrase | None = None
        self.latest: Phrase | None = None
        self.previous = Link(None, "loose", [])
        self.awaits_nor = False

    def linked(self) -> list[Link]:
        at = 0
        while at < len(self.items):
            item = self.items[at]
            at += 1
            if isinstance(item, Phrase):
                self._noun(item, self.items[at].role if at < len(self.items) else "edge")
            elif item.role in ("says", "than"):
                at = self._quotation(item, at)
            elif item.role == "nobody":
                self.lead.append(item)
                self._noun(Phrase(Token("person", item.start, item.end), []), "edge")
            else:
                self._word(item)
        self._close()
        for link in self.links:
            if link.owner is None and link.kind in ("place", "extreme", "number"):
                link.owner = self.first
        return self.links

    def _roles(self) -> set[str]:
        return {token.role for token in self.lead}

    def _word(self, token: Token) -> None:
        role, roles = token.role, self._roles()
        if role in _STANDING_ALONE:
            self._standing_alone(token)
            return
        is_open = bool(roles - {*_JOINING, *_DENYING, "be", "do", "filler", "loose"})
        ends_clause = role in _JOINING or (role == "nor" and self.awaits_nor)
        if len(self.lead) > _LONGEST_LEAD or (is_open and ends_clause) or (role == "comma" and token.value):
            self._close()
        elif (
            (role in _VERBS and roles & {"verb", "adjective", "on", "inside", "preposition"})
            or (role == "without" and "verb" in roles)
            or (role == "loose" and roles & {"inside", "preposition"})
        ):
            carried = [self.lead.pop()] if self.lead[-1].role == "not" else []
            self._close()
            self.lead = carried
        self.lead.append(token)
        if role == "nor":
            self.awaits_nor = not self.awaits_nor and not self.previous.negated
        if role in ("pronoun", "anything") or (role == "nothing" and not self.grammar.verb_last):
            self._close()

    def _standing_alone(self, token: Token) -> None:
        kind, value = token.role, token.value
        if kind == "lacking":
            self._add_lack(self._owner("with"), token)
            return
        if kind == "alone":
            kind, value = "number", "1 1"
        elif kind == "number" and not self.grammar.segment:
            is_label = not self.lead and self.latest is not None and token.text.isdecimal()
            kind = "unchecked" if is_label else "loose"
        elif kind == "spot":
            is_worn = self.previous.kind == "inside" or any(token.role == "wear" for token in self.previous.verb)
            is_of_thing = self.previous.things and not is_worn and not self.previous.negated
            kind = "unchecked" if is_of_thing else "place"
        elif kind in ("ordinal", "side"):
            kind = "unchecked" if kind == "ordinal" else "place"
        if kind == "extreme" and self.links and self.links[-1].lead and self.links[-1].lead[-1].role == "ordinal":
            kind = "unchecked"
        negated = bool(self._roles() & {"not", "nor"}) and kind != "loose"
        # The words before it stay, since they may yet get an object: "sitting alone on a bench".
        lead = [*self.lead, token] if negated else [token]
        self.links.append(Link(self._owner(kind), kind, lead, negated=negated, value=value))
        if negated:
            self.previous, self.lead = self.links[-1], []

    def _quotation(self, token: Token, at: int) -> int:
        """What a sign says, or what a thing is compared with, is unchecked up to the next comma."""
        tokens = [*self.lead, token]
        while at < len(self.items) and self.items[at].role != "comma":
            item = self.items[at]
            if isinstance(item, Phrase) and (item.head.marked or self.first is None):
                break
            tokens += item.tokens if isinstance(item, Phrase) else [item]
            at += 1
        self.links.append(Link(self.first, "unchecked", tokens, negated=bool(self._roles() & {"not", "without"})))
        self.lead = []
        return at

    def _owner(self, kind: str) -> Phrase | None:
        roles, previous, latest = self._roles(), self.previous, self.latest
        if "relative" in roles and "comma" not in roles:
            is_person = any(token.value == "person" for token in self.lead) or "wear" in roles or kind == "verb"
            goes_back = is_person and previous.kind in ("with", "inside") and not (latest and latest.head.marked)
            return self.first if goes_back else latest
        if roles & {"and", "or", "nor"} and "comma" not in roles:
            return previous.owner if previous.kind not in ("loose", "and") and previous.owner else self.first
        if "comma" in roles or "be" in roles or "do" in roles or latest is None or not previous.things:
            return self.first
        if latest.head.marked and not previous.negated:
            return latest if kind != "verb" or previous.kind in _YIELDING else self.first
        if previous.kind in _YIELDING and not previous.negated:
            is_shared = previous.kind in ("and", "of") and kind != "with"
            return (previous.owner or self.first) if is_shared else latest
        return previous.owner or self.first

    def _close(self) -> None:
        """Ends a clause that has no object."""
        if not self.lead:
            return
        roles, previous = self._roles(), self.previous
        seen_from_thing = roles & {*_FROM_THING}
        if previous.kind == "with" and previous.things and seen_from_thing and roles <= {*_FROM_THING, "pronoun"}:
            # "with a lamp above it"
            previous.kind, previous.verb = _FROM_THING[min(seen_from_thing)], []
            previous.lead, self.lead = [*previous.lead, *self.lead], []
            return
        verb = [token for token in self.lead if token.role in _VERBS]
        kind = "adjective" if "adjective" in roles else "verb" if verb else "loose"
        negated = self._is_negated()
        if negated and ("pronoun" in roles or "beyond" in roles or "wear" in roles or not verb):
            kind = "unchecked" if roles - {*_JOINING, *_DENYING} else "loose"
        elif "beyond" in roles:
            kind = "unchecked"
        link = Link(self._owner(kind), kind, self.lead, negated=negated and kind != "loose", verb=verb)
        self.links.append(link)
        if verb:
            self.previous = link
        elif kind == "loose" and self.previous.negated and not roles & {*_JOINING}:
            # "with nobody on it": these words go with the denial.
            link.negated, link.value = True, "aside"
        self.lead = []

    def _is_negated(self) -> bool:
        roles, previous = self._roles(), self.previous
        is_listed = "or" in roles or ("comma" in roles and self.awaits_nor)
        # "without a hat or with a tie" denies only the hat.
        starts_anew = "with" in roles and previous.kind == "with"
        return bool(roles & {*_DENYING}) or (previous.negated and is_listed and not starts_anew)

    def _noun(self, phrase: Phrase, following: str) -> None:
        roles, previous = self._roles() - {"filler", "loose"}, self.previous
        if self.first is None and not self._is_negated():
            link = Link(None, "loose", self.lead)

            self.first = phrase
        elif roles and roles <= {"or", "nor", "comma", "no"} and self._extends(roles, phrase, following):
            previous.lead += self.lead
            previous.things.append(phrase)
            self._add_extras(phrase)
            return
        elif roles and roles <= {"or", "comma"} and not previous.things and ("or" in roles or following == "or"):
            link = Link(self.first, "or", self.lead, [phrase])
        elif roles and roles <= {"and", "comma", "no", "nor", "not"}:
            link = self._conjunct(phrase, roles, following)
        else:
            link = self._relation(phrase, roles)
        self.links.append(link)
        self.previous = link if link.kind != "or" else Link(None, "loose", [])
        self._add_extras(phrase)

    def _extends(self, roles: set[str], phrase: Phrase, following: str) -> bool:
        """Whether this is one more of the things in "without a hat, a cap or a helmet"."""
        if not self.previous.things or ("nor" in roles and not self.previous.negated):
            return False
        return bool(roles & {"or", "nor"}) or (roles == {"comma"} and following in ("or", "nor"))

    def _conjunct(self, phrase: Phrase, roles: set[str], following: str) -> Link:
        previous, negated = self.previous, bool(roles & {*_DENYING})
        if negated:
            return Link(self._owner("with"), "with", self.lead, [phrase], negated=True)
        is_bare = not phrase.has("article", "number", "owner", "determiner")
        is_worn = previous.kind == "inside" or (previous.kind == "with" and bool(previous.verb))
        own_clause = ("wear", "inside") if is_worn else ("verb", "wear", "with", "without")
        opens_sentence = not is_bare and following in ("be", "do", *own_clause)
        repeats = bool(previous.things) and previous.kind in ("with", "verb", "near", "inside", "beyond")
        if previous.negated and not is_bare:
            # "without a hat and a tie" denies both, but "with no hat and a tie" does not.
            repeats &= "comma" not in roles and any(token.role in ("without", "not") for token in previous.lead)
            repeats &= not any(token.value == "but" for token in self.lead)
        if repeats and not opens_sentence:
            return replace(previous, lead=self.lead, things=[phrase])
        link = Link(self.first, "and", self.lead, [phrase])
        if phrase.head.marked or (opens_sentence and previous.kind not in ("loose", "and")):
            self.first = phrase
        return link

    def _relation(self, phrase: Phrase, roles: set[str]) -> Link:
        lead, negated = self.lead, self._is_negated()
        verbs = [token for token in lead if token.role == "verb"]
        spatial = next((token.role for token in reversed(lead) if token.role in _SPATIAL), "")
        verb: list[Token] = []
        passive = False
        if "by" in roles and verbs and not self.grammar.participle.search(verbs[-1].text):
            is_finite = self.grammar.finite.search(verbs[-1].text) and not self.grammar.past.search(verbs[-1].text)
            passive = not is_finite and not spatial
        if spatial:
            kind = spatial
        elif "without" in roles and verbs:
            kind, verb = "verb", [token for token in lead if token.role in _IN_VERB]
        elif roles & {"wear", "without"} or ("with" in roles and ("no" in roles or not verbs)):
            kind, verb = "with", [token for token in lead if token.role == "wear"]
        elif "by" in roles and not passive and self.grammar.language == "en":
            kind = "near"
        elif verbs or "on" in roles:
            kind = "verb"
            verb = [token for token in lead if token.role in _IN_VERB]
        elif "over" in roles:
            kind = "above"
        elif negated and roles & {"no", "nobody", "not", "nor"} and not roles & {"preposition", "be"}:
            kind = "with"
        else:
            kind = "of" if roles & {"of", "by"} else "loose"
        if phrase.has("owner") and not verbs and self.previous.things and kind in ("inside", "verb") and not negated:
            # "with a cup in his hand" is about the cup.
            return Link(None, "loose", lead, [phrase], negated=self.previous.negated, value="aside")
        return Link(self._owner(kind), kind, lead, [phrase], negated, verb, passive)

    def _add_extras(self, phrase: Phrase) -> None:
        self.latest, self.lead = phrase, []
        ranks = [token for token in phrase.extras if token.role in ("ordinal", "extreme", "side")]
        if not phrase.has("ordinal"):
            ranks = []
        self.links += [Link(phrase, "unchecked", ranks)] if ranks else []
        for token in phrase.extras:
            if token.role == "ordinal" and phrase is self.first and token.value not in ("", "1"):
                self.links.append(Link(phrase, "number", [token], value=token.value))  # A third needs three.
            elif token.role == "lacking":
                self._add_lack(phrase, token)
            elif token.role == "number" or not ranks:
                self.links.append(Link(phrase, token.role.replace("side", "place"), [token], value=token.value))

    def _add_lack(self, owner: Phrase | None, token: Token) -> None:
        lacked = Phrase(Token(token.value, token.start, token.end), [])
        self.links.append(Link(owner, "with", [token], [lacked], negated=True))
