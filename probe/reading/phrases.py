"""Groups words into noun phrases, and tells the verbs and adjectives among the others."""

from dataclasses import dataclass, field

from probe.reading.grammar import Grammar, Vocabulary
from probe.reading.settling import token_at
from probe.reading.tokens import Token, joined

_BEFORE_NOUN = ("article", "determiner", "owner", "number", "pair", "extreme", "ordinal", "size", "group")
_OPENS_OBJECT = ("article", "determiner", "owner", "number", "no", "anything", "nothing")
_PREPOSITIONS = ("on", "inside", "preposition", "by", "near", "above", "below", "over", "beyond", "left_of", "right_of")
_LONGEST_RUN = 12
# Each answer about an unknown word is slow, so a long caption is read by grammar alone after this many.
_MOST_QUESTIONS = 24
_SURE_THING = 0.8


@dataclass(eq=False)
class Phrase:
    """`extras` are its number, its side and the like, and `tokens` are all of its words."""

    head: Token
    tokens: list[Token]
    describing: list[Token] = field(default_factory=list)
    extras: list[Token] = field(default_factory=list)
    role: str = "noun"

    def has(self, *roles: str) -> bool:
        return any(token.role in roles for token in self.tokens)


class Chunker:
    def __init__(self, tokens: list[Token], grammar: Grammar, words: Vocabulary) -> None:
        self.tokens, self.grammar, self.words = tokens, grammar, words
        self.items: list[Token | Phrase] = []
        self.answers: dict[str, bool] = {}
        self.before_noun = _BEFORE_NOUN if grammar.segment else (*_BEFORE_NOUN, "side")
        cases = {token.capital for token in tokens[1:] if token.role == "word"}
        is_cased = any(not token.capital and token.text.isalpha() for token in tokens)
        self.by_capitals = grammar.capital_nouns and True in cases and is_cased

    def chunks(self) -> list[Token | Phrase]:
        at = 0
        while at < len(self.tokens):
            token = self.tokens[at]
            if token.role == "word" and not token.marked and not self.grammar.segment:
                token.role = self._role_outside_phrase(at)
                if token.role != "word":
                    self._note_lack(token)
            if token.role == "word" or token.role in self.before_noun:
                at = self._phrase(at)
            else:
                self.items.append(token)
                at += 1
        return self.items

    def is_name(self, token: Token) -> bool:
        return self.grammar.language == "en" and self.words.is_name(token.text)

    def is_noun(self, token: Token) -> bool:
        if token.role != "word" or token.value == "size":
            return False
        if self.by_capitals:
            return token.capital
        if self.is_name(token) or token.value in ("side", "part", "photo", "group"):
            return True
        if token.text not in self.answers and len(self.answers) < _MOST_QUESTIONS:
            self.answers[token.text] = self.words.thingness(token.text, self.grammar.language) >= 0.5
        return self.answers.get(token.text, False)

    def _at(self, at: int) -> Token:
        return token_at(self.tokens, at)

    def _role_outside_phrase(self, at: int) -> str:
        """For a content word after no article: verb, adjective, loose, or "word" if it opens a phrase."""
        token, after, grammar = self.tokens[at], self._at(at + 1), self.grammar
        recent = [
            item.role for item in self.items[-5:] if item.role not in ("filler", "loose", "alone", "place", "spot")
        ]
        earlier, before = ["edge", "edge", *recent][-2:]
        if self.by_capitals and token.capital:
            return "word"
        if grammar.adverb.search(token.text) and before != "edge" and not self.is_name(token):
            return "loose" if after.role != "word" or before in ("noun", "be", "verb") else "word"
        is_participle = bool(grammar.participle.search(token.text))
        is_past = bool(grammar.past.search(token.text)) and after.role in (*_PREPOSITIONS, "with")
        has_object = after.role in _OPENS_OBJECT
        if before == "noun":
            is_verb = is_participle or is_past or has_object or grammar.finite.search(token.text)
            return "loose" if not is_verb and self.is_name(token) else "verb"
        if before in ("pronoun", "relative", "do"):
            return "word" if before == "relative" and not has_object and self._opens_subject(at) else "verb"
        if before == "nor" and earlier == "noun" and not is_participle and not has_object:
            return "word"
        if before in ("be", "not", "nor"):
            if is_participle or is_past or has_object or after.role == "by" or earlier == "do":
                return "verb"
            if after.role == "word" and self.is_noun(after):
                return "verb" if grammar.joiners and before != "be" and earlier in ("relative", "noun") else "word"
            if before != "be" and after.role in _PREPOSITIONS:
                return "verb"
            is_listed = before != "be" and earlier not in ("be", "relative", "adjective")
            return "word" if is_listed and self.is_noun(token) else "adjective"
        if before == "adjective" or (before in ("and", "or") and earlier == "adjective"):
            return "verb" if is_participle or has_object else "adjective"
        if self.is_name(token) and not (is_participle and has_object):
            return "word"
        is_joined = before in ("and", "or", "comma")
        if (has_object and before != "verb" and (is_joined or is_participle or not self.is_noun(token))) or is_past:
            return "verb"
        if is_participle and (is_joined or before == "without" or after.role != "word"):
            return "verb" if before not in ("with", "wear", "of", "no") else "word"
        if is_joined and grammar.finite.search(token.text) and not self.is_noun(token):
            return "word" if grammar.capital_nouns and self.is_noun(after) and not token.text.endswith("t") else "verb"
        is_object = before in ("verb", "inside", "preposition") and (grammar.language == "en" or self.by_capitals)
        return "loose" if is_object and after.role not in ("word", "and", "or") and not self.is_noun(token) else "word"

    def _opens_subject(self, at: int) -> bool:
        return self._at(at + 1).role == "be" and self.is_name(self.tokens[at])

    def _phrase(self, start: int) -> int:
        """Adds the phrase that starts here to `items`, and gives its end."""
        at = start
        while self._at(at).role in self.before_noun or (at > start and self._at(at).role == "filler"):
            at += 1
            if self.tokens[at - 1].role == "group":
                return self._group(start, at)
            if self.grammar.segment and self._at(at).role == "of":
                at += 1
        opening = self.tokens[start:at]
        if self._at(at).role != "word":
            self.items += [token for token in opening if token.role not in ("article", "determiner", "owner")]
            return at
        if self.grammar.segment:
            head, stop = self._compound(at)
        elif self.grammar.joiners:
            head, stop = self._head_first(at)
        else:
            head, stop = self._head_last(at, opening)
        if self._at(stop).role == "group" and not self.tokens[head].marked and not self.is_name(self.tokens[head]):
            return self._group(start, stop + 1)
        phrase = Phrase(self.tokens[head], self.tokens[start:stop])
        for token in phrase.tokens:
            if token is not phrase.head:
                self._note_lack(token)
            if (token.role == "number" and self._describes(token, opening)) or token.role == "size":
                token.role = "word"
            if token.role == "word" and token is not phrase.head:
                phrase.describing.append(token)
            elif token.role in ("number", "extreme", "ordinal", "side", "lacking"):
                phrase.extras.append(token)
            elif token.role == "pair" and self._comes_singly(phrase.head.text):
                token.role, token.value = "number", "2 2"
                phrase.extras.append(token)
        self.items.append(phrase)
        return stop

    def _note_lack(self, token: Token) -> None:
        lacked = self.grammar.lacking.search(token.text)
        if lacked and self._names_thing(lacked[1]):
            token.role, token.value = "lacking", lacked[1]

    def _names_thing(self, text: str) -> bool:
        language = self.grammar.language
        return self.words.is_name(text) if language == "en" else self.words.thingness(text, language) >= _SURE_THING

    def _describes(self, number: Token, opening: list[Token]) -> bool:
        """As in "a two story house"."""
        is_plain = number.text.isdecimal() or number.text in self.grammar.numerals.split() or number.text == "one"
        return is_plain and opening[0].value == "one"

    def _comes_singly(self, plural: str) -> bool:
        """False for scissors and glasses, of which a pair is one thing."""
        singulars = (plural.removesuffix("s"), plural.removesuffix("es"), plural.removesuffix("ies") + "y")
        has_singular = any(each != plural and self.words.is_name(each) for each in singulars)
        return not plural.endswith("sses") and (
            has_singular or not plural.endswith("s") or not self.words.is_name(plural)
        )

    def _group(self, start: int, stop: int) -> int:
        """ "a large herd of" leaves its content words loose, and its number unchecked."""
        for token in self.tokens[start:stop]:
            if token.role in ("word", "number"):
                token.role = "loose" if token.role == "word" else "unchecked"
                self.items.append(token)
        return stop + (self._at(stop).role in ("of", "by"))

    def _join(self, at: int, stop: int) -> None:
        """Makes one word of these, and leaves blanks so that no other token moves."""
        whole = joined(self.tokens[at:stop])
        for token in self.tokens[at + 1 : stop]:
            token.text, token.role = "", "filler"
        self.tokens[at].text, self.tokens[at].end, self.tokens[at].marked = whole.text, whole.end, whole.marked

    def _compound(self, at: int) -> tuple[int, int]:
        """Without spaces, nouns in a row are one name, unless the user marked only the last of them."""
        stop = at + 1
        while (
            self._at(stop).role == "word"
            and stop - at < _LONGEST_RUN
            and self._at(stop).start == self._at(stop - 1).end
        ):
            if not self.grammar.verb_last and self._at(stop).marked != self._at(stop - 1).marked:
                break
            stop += 1
        if self._at(stop).role == "word" and self._at(stop).marked and not self._at(stop - 1).marked:
            return self._compound(stop)
        self._join(at, stop)
        return at, stop

    def _head_first(self, at: int) -> tuple[int, int]:
        grammar = self.grammar
        while self._at(at).value == "size" and self._at(at + 1).role == "word" and not self._is_pointed(at):
            at += 1
        head, stop = at, at + 1
        if self._at(stop).marked and self._at(stop).role == "word" and not self._at(at).marked:
            head, stop = stop, stop + 1
        joiner, second = self._at(stop), self._at(stop + 1)
        is_name = joiner.text in grammar.joiners and second.role == "word"
        if is_name and (joiner.role != "inside" or self._at(stop + 2).role != "word"):
            self._join(head, stop + 2)
            stop += 2
        while stop - head < _LONGEST_RUN:
            token, after = self._at(stop), self._at(stop + 1)
            if token.role == "and" and self._at(stop - 1).role == "word" and stop - 1 > head and after.role == "word":
                if self._is_verb_after_noun(stop + 1) or self.is_noun(after):
                    break
            elif (
                token.role != "word"
                or (token.marked != self._at(head).marked and token.marked)
                or (not token.marked and self._is_verb_after_noun(stop))
            ):
                break
            stop += 1
        return head, stop

    def _is_pointed(self, at: int) -> bool:
        return self._at(at).marked and not self._at(at + 1).marked

    def _is_verb_after_noun(self, at: int) -> bool:
        text, after, grammar = self._at(at).text, self._at(at + 1), self.grammar
        is_placed = after.role in _PREPOSITIONS and (grammar.past.search(text) or grammar.finite.search(text))
        is_superlative = self._at(at + 2).role == "extreme"
        return bool(
            grammar.participle.search(text) or is_placed or (after.role in _OPENS_OBJECT and not is_superlative)
        )

    def _head_last(self, start: int, opening: list[Token]) -> tuple[int, int]:
        at = start
        is_singular = any(token.value in ("one", "1 1") for token in opening)
        while at - start < _LONGEST_RUN and not self._is_pointed(at):
            after = self._at(at + 1)
            if after.role in ("and", "or", "comma", "filler") and self._at(at + 2).role == "word":
                if not self._joins_adjectives(at, is_singular and at == start):
                    break
                at += 2
            elif after.role != "word" or self._ends_phrase(at, is_singular):
                break
            else:
                at += 1
        return at, at + 1

    def _joins_adjectives(self, at: int, follows_a: bool) -> bool:
        """As in "black and white dog"."""
        token, second, third = self._at(at), self._at(at + 2), self._at(at + 3)
        if third.role not in ("word", "and", "comma", "group") or not self.grammar.adjective.search(token.text):
            return False
        if not self.is_noun(token):
            return True
        # A colour can be a name too: "an orange and white cat".
        is_verb = self.grammar.participle.search(second.text) or self.grammar.finite.search(second.text)
        is_plain = third.role == "word" and second.value != "size" and not second.marked and not is_verb
        return follows_a and is_plain and self._at(at + 1).role == "and" and not self.is_noun(second)

    def _ends_phrase(self, at: int, is_singular: bool) -> bool:
        """Whether this word is the head, although another content word follows."""
        token, after, further, grammar = self._at(at), self._at(at + 1), self._at(at + 2), self.grammar
        if self.by_capitals:
            is_adjective = at == 0 and grammar.adjective.search(token.text) and not grammar.finite.search(after.text)
            return token.capital and not after.capital and not (is_adjective and further.role == "word")
        if token.value == "size" or (after.marked and not self._is_pointed(at + 1) and not self.is_name(token)):
            return False
        if after.marked:
            return bool(grammar.participle.search(after.text) or further.role == "article") and self.is_name(token)
        if not grammar.adjective.search(token.text) or (further.role in _OPENS_OBJECT and further.role != "no"):
            return True
        is_last = further.role != "word"
        if grammar.participle.search(after.text):
            return not (is_last and self.is_name(after) and further.role != "on") and self.is_noun(token)
        if grammar.past.search(after.text):
            return is_last and not self.is_name(after)
        if is_singular and grammar.finite.search(after.text) and (is_last or not self.is_name(further)):
            return self.is_noun(token) or not self.is_noun(after)
        if self.is_name(after) and not (grammar.finite.search(after.text) and not is_last):
            return False
        if grammar.finite.search(after.text) and self.is_name(after):
            return self.is_name(token) and is_singular
        if grammar.participle.search(token.text) and not grammar.finite.search(after.text):  # As in "a building site".
            return False
        may_be_verb = is_last or grammar.finite.search(after.text) or grammar.plural.search(token.text)
        may_be_verb = may_be_verb or grammar.adverb.search(after.text)
        return bool(may_be_verb) and self.is_noun(token) and not self.is_noun(after)
