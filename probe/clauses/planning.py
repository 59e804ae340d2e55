"""From a reading to the terms and conditions that score it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from probe.clauses import relations
from probe.clauses.conditions import Condition, Look, Trust, Uncontradicted
from probe.clauses.joining import JoinedTerm
from probe.clauses.verbs import Verb, may_ride, stance_likeness, stance_shares
from probe.clauses.weights import ClauseWeights
from probe.reading.editing import is_strict, unchecking
from probe.reading.languages import is_preposition
from probe.reading.parts import Clause, Noun, Reading
from probe.recipes.context.judging import RegionTerm
from probe.recipes.context.parts import Parts
from probe.recipes.context.term import ContextTerm
from probe.recipes.context.text.encoder import EncodedMention, MentionEncoder
from probe.retrieval.calibration import Calibration
from probe.retrieval.stages import Term
from probe.text.mentions import Mention
from store.vectors import apart_from, cosines, unit

MOST_CLAUSES = 16
_THING = 0.5  # A word of less thingness than this has no box, and is looked for anywhere in the photo.
# A word names a person, or a thing that is ridden, if the detector gives it a higher cosine to "person" or "riding".
_PERSON, _RIDDEN = 0.25, 0.17
_MOST_WORDS = 5  # Names, describing words and verbs. A caption with soft clauses and more of those is long.
_LONG_CONTEXT = 1.2  # Makes up for what the strict clauses cost a long caption in finding its own photo.
# The least chance that a clause is given, and the power of that chance. A long caption may have been misread.
_STRICT, _DENIAL, _STRICT_IN_LONG, _SOFT = Trust(1e-4, 1), Trust(0.02, 1), Trust(0.3, 1), Trust(0.1, 0.5)


@dataclass(frozen=True, eq=False)
class Planner:
    """`curves` are the probe's calibrations: for the word alone, and for each `EncodedMention.detail`."""

    parts: Parts
    encoder: MentionEncoder
    curves: Sequence[Calibration] | None
    weights: ClauseWeights

    def term(self, reading: Reading, context: float) -> Term:
        joined = self.joined(reading if context else replace(reading, clauses=(), unchecked=()), context)
        return (
            joined
            if joined.subjects[1:] or joined.conditions or joined.looks or joined.unchecked
            else joined.subjects[0]
        )

    def joined(self, reading: Reading, context: float) -> JoinedTerm:
        """The caption's own score judges the soft clauses too: by half in a short caption, and alone in a long one."""
        is_taught = reading.subjects[0].taught  # The caption's score knows only the concept's plain word.
        soft = [clause for clause in reading.clauses if _is_soft(clause, reading) and not is_taught]
        is_long = len(reading.subjects) == 1 and bool(context) and _says_much(reading, soft)
        conditions, looks = [], []
        for clause in (each for each in reading.clauses if each not in soft):
            trust = _DENIAL if clause.negated else _STRICT_IN_LONG if is_long else _STRICT
            if clause.kind == "verb" and not clause.things:  # As in "not red".
                word = reading.subjects[0].word
                denied = Noun(word, f"{clause.verb} {word}", (clause.verb,))
                looks.append(Look(self._noun(denied, reading.language, 1), True, trust))
            else:
                conditions.append(self._condition(clause, reading, trust))
        subject, power = reading.subjects[0], 1.0
        if is_long:
            terms = [self.term_of(self._whole(reading), _LONG_CONTEXT * context)]
            deeds = (self._condition(c, reading, _STRICT_IN_LONG) for c in soft if self._is_persons_deed(c, reading))
            conditions += [Uncontradicted(**vars(each)) for each in deeds if each.verb]
        elif soft:
            terms, power = [self.term_of(self._whole(reading), context)], 1 - _SOFT.power
            conditions += [self._condition(clause, reading, _SOFT) for clause in soft]
            looks += [Look(self._noun(subject, reading.language, 1), False, _SOFT)] if subject.describing else []
        else:
            terms = [self._noun(noun, reading.language, context) for noun in reading.subjects[:MOST_CLAUSES]]
            if context and any(clause.things and not clause.negated for clause in reading.clauses):
                terms[0] = replace(terms[0], whole=self._whole(reading))
        subjects, unchecked = list(map(_as_taught, reading.subjects, terms)), bool(reading.unchecked)
        return JoinedTerm(subjects, power, conditions, looks, unchecked, context, self.weights, bool(self.curves))

    def _whole(self, reading: Reading) -> EncodedMention:
        return self.encoder.read([Mention(reading.affirmed, reading.affirmed_span, reading.language)]).mentions[0]

    def _is_persons_deed(self, clause: Clause, reading: Reading) -> bool:
        """The stances were fitted to people."""
        if clause.kind != "verb" or is_preposition(clause.verb, reading.language):
            return False
        return self._likeness(clause.things[0] if clause.passive else reading.subjects[0], "person", reading) > _PERSON

    def _likeness(self, noun: Noun, word: str, reading: Reading) -> float:
        own, other = self.encoder.word(noun.word, reading.language), self.encoder.word(word)
        return float(cosines(own.detector[0], other.detector[0]))

    def _noun(self, noun: Noun, language: str, context: float) -> ContextTerm:
        start = noun.phrase.rfind(noun.word)
        if noun.describing and language != "en" and self.encoder.names_another_thing(noun.phrase, noun.word):
            return self.term_of(self.encoder.alone(noun.phrase, language), 0)
        if not (context and noun.describing and start >= 0):
            return self.term_of(self.encoder.alone(noun.word, language), 0)
        (described,) = self.encoder.read([Mention(noun.phrase, (start, start + len(noun.word)), language)]).mentions
        term = self.term_of(replace(described, others=described.others[:0]), context)
        return replace(term, described=self.weights.networks["described"]) if self.curves else term

    def term_of(self, mention: EncodedMention, context: float) -> ContextTerm:
        if not self.curves:
            return ContextTerm(self.parts, mention, context)
        bare, full, share = self.curves[0], self.curves[1 + mention.detail], min(context, 1)
        mixed = Calibration(*((1 - share) * np.array(bare) + share * np.array(full)).tolist())
        return ContextTerm(self.parts, mention, context, bare, mixed)

    def _condition(self, clause: Clause, reading: Reading, trust: Trust) -> Condition:
        # The curves already expect an affirmed thing, so a lift would count that twice.
        nouns = clause.things[:MOST_CLAUSES]
        things = [replace(self._noun(noun, reading.language, 1), lifted=clause.negated) for noun in nouns]
        words = np.array([thing.mention.word.embedder[0] for thing in things])
        condition = Condition(clause, list(map(_as_taught, clause.things, things)), words, trust)
        has_box = any(thing.mention.word.thingness[0] >= _THING for thing in things)
        if not (has_box or any(noun.taught for noun in clause.things)):
            return condition
        if clause.kind == "verb" and is_preposition(clause.verb, reading.language):
            return replace(condition, fit=relations.under if clause.passive else relations.on)
        if clause.kind == "verb":
            return replace(condition, verb=self._verb(clause, reading))
        if clause.kind == "with" and (clause.verb or clause.negated):
            return replace(condition, fit=relations.worn if clause.verb else relations.unaccompanied)
        return replace(condition, fit=relations.FITS[clause.kind])

    def _verb(self, clause: Clause, reading: Reading) -> Verb:
        """A denied clause is not in the affirmed caption, and costs a pass of its own."""
        nouns = [reading.subjects[0].word, clause.things[0].word]
        said = (
            reading.affirmed
            if clause.verb in reading.affirmed
            else f" {clause.verb} ".join(nouns[:: 1 - 2 * clause.passive])
        )
        words = np.vstack([self.encoder.word(noun, reading.language).embedder for noun in nouns])
        deed, first = self.encoder.vector(said), clause.verb.split()[0]
        verb = self.encoder.vector(first if reading.language == "en" else clause.verb)
        likeness, thing = stance_likeness(verb, self.encoder.lexicon), int(not clause.passive)
        ridden = self._likeness((reading.subjects[0], clause.things[0])[thing], "riding", reading) > _RIDDEN
        shares, dismounted = stance_shares(likeness, reading.language), ridden and not may_ride(likeness)
        looks = self.parts.coder.in_regions(unit(np.array([words[thing], apart_from(deed, words)])))
        return Verb(shares, looks, dismounted, clause.passive)


def _as_taught(noun: Noun, term: ContextTerm) -> RegionTerm:
    """A concept stands in for its plain word, whose term then only judges what the caption says of it."""
    if not noun.taught:
        return term
    if term.described:  # Only the description's own chance is used, which no lift changes.
        term = replace(term, lifted=False)
    taught: RegionTerm = replace(noun.taught, described=term if term.context else None)
    return taught


def _says_much(reading: Reading, soft: Sequence[Clause]) -> bool:
    nouns = [reading.subjects[0], *(clause.things[0] for clause in soft)]
    verbs = sum(clause.kind == "verb" and not is_preposition(clause.verb, reading.language) for clause in soft)
    return bool(reading.rest) or (bool(soft) and verbs + sum(1 + len(noun.describing) for noun in nouns) > _MOST_WORDS)


def _is_soft(clause: Clause, reading: Reading) -> bool:
    """Whether the caption's own score weighs it. That knows no concept, and no clause that a program has added."""
    said = all(noun.word in reading.affirmed and not noun.taught for noun in clause.things)
    return said and not is_strict(clause) and len(reading.subjects) == 1 and clause.least is clause.most is None


def checkable(reading: Reading) -> Reading:
    """A denied deed with no other thing, as in "not holding anything", shows neither in boxes nor as a look."""
    kept = reading.clauses[:MOST_CLAUSES]
    return unchecking(reading, lambda clause: clause not in kept or (not clause.things and clause.verb.endswith("ing")))
