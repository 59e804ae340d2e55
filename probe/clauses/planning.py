"""From a reading to the terms and conditions that score it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from probe.clauses import relations
from probe.clauses.conditions import Condition
from probe.clauses.joining import JoinedTerm
from probe.clauses.verbs import Verb, group_shares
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
from store.vectors import unit

MOST_CLAUSES = 16
_THING = 0.5  # A word of less thingness than this has no box, and is looked for anywhere in the photo.
# The least chance that a clause is given. A long caption may have been misread, and is also judged as a whole.
_LEAST, _LEAST_IN_LONG_STRICT, _LEAST_IN_LONG = 1e-3, 0.1, 0.3


@dataclass(frozen=True, eq=False)
class Planner:
    """`curves` are the probe's calibrations: for the word alone, and for each `EncodedMention.detail`."""

    parts: Parts
    encoder: MentionEncoder
    curves: Sequence[Calibration] | None
    weights: ClauseWeights

    def term(self, reading: Reading, context: float) -> Term:
        if not context:
            reading = replace(reading, clauses=(), unchecked=())
        if len(reading.subjects) == 1 and not (reading.clauses or reading.unchecked):
            return self.subjects(reading, context)[0]
        return self.joined(reading, context)

    def joined(self, reading: Reading, context: float) -> JoinedTerm:
        conditions = [self._condition(clause, reading) for clause in reading.clauses]
        subjects, unchecked = self.subjects(reading, context), len(reading.unchecked)
        return JoinedTerm(subjects, conditions, unchecked, context, self.parts.coder, self.weights, bool(self.curves))

    def subjects(self, reading: Reading, context: float) -> list[RegionTerm]:
        terms = self._plain_subjects(reading, context)
        return [_as_taught(noun, term) for noun, term in zip(reading.subjects, terms, strict=False)]

    def _plain_subjects(self, reading: Reading, context: float) -> list[ContextTerm]:
        """The whole caption chooses the first subject's sense, and is scored if its clauses do not say all of it."""
        first, *others = terms = [
            self._noun(noun, reading.language, context) for noun in reading.subjects[:MOST_CLAUSES]
        ]
        if not context or not (reading.rest or any(clause.things and not clause.negated for clause in reading.clauses)):
            return terms
        (whole,) = self.encoder.read([Mention(reading.affirmed, reading.affirmed_span, reading.language)]).mentions
        if is_long(reading) and not others:
            return [self.term_of(whole, context)]
        return [replace(first, whole=whole), *others]

    def _noun(self, noun: Noun, language: str, context: float) -> ContextTerm:
        start = noun.phrase.rfind(noun.word)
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

    def _condition(self, clause: Clause, reading: Reading) -> Condition:
        if clause.kind == "verb" and not clause.things:  # As in "not red".
            word = reading.subjects[0].word
            denied = Noun(word, f"{clause.verb} {word}", (clause.verb,))
            return Condition(clause, [], _LEAST, look=self._noun(denied, reading.language, 1))
        loose = is_long(reading) and not clause.negated
        least = (_LEAST_IN_LONG_STRICT if is_strict(clause) else _LEAST_IN_LONG) if loose else _LEAST
        things = [self._noun(noun, reading.language, 1) for noun in clause.things[:MOST_CLAUSES]]
        condition = Condition(clause, list(map(_as_taught, clause.things, things)), least)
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
        deed = deed - np.linalg.lstsq(words.T, deed)[0] @ words
        return Verb(group_shares(verb, self.encoder.lexicon), unit(verb), unit(deed), clause.passive)


def _as_taught(noun: Noun, term: ContextTerm) -> RegionTerm:
    """A concept stands in for its plain word, whose term then only judges what the caption says of it."""
    if not noun.taught:
        return term
    taught: RegionTerm = replace(noun.taught, described=term if term.context else None)
    return taught


def is_long(reading: Reading) -> bool:
    """Whether it says more than its clauses are sure to have caught."""
    return bool(reading.rest) or sum(not is_strict(clause) for clause in reading.clauses) > 1


def checkable(reading: Reading) -> Reading:
    """A denied deed with no other thing, as in "not holding anything", shows neither in boxes nor as a look."""
    kept = reading.clauses[:MOST_CLAUSES]
    return unchecking(reading, lambda clause: clause not in kept or (not clause.things and clause.verb.endswith("ing")))
