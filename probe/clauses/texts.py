"""The texts that the parts of a reading are encoded as, so that they can all go through the tower in one pass."""

from collections.abc import Sequence

from probe.reading.languages import is_preposition
from probe.reading.parts import Clause, Noun, Reading
from probe.recipes.context.text.encoder import MentionEncoder
from probe.text.mentions import Mention


def whole_mention(reading: Reading) -> Mention | None:
    """The first subject in the affirmed caption, unless that only describes it."""
    if reading.rest or any(clause.things and not clause.negated for clause in reading.clauses):
        return Mention(reading.affirmed, reading.affirmed_span, reading.language)
    return None


def described_mention(noun: Noun, language: str) -> Mention | None:
    start = noun.phrase.rfind(noun.word)
    return Mention(noun.phrase, (start, start + len(noun.word)), language) if noun.describing and start >= 0 else None


def denied_look(clause: Clause, reading: Reading) -> Noun:
    """For a clause such as "not red"."""
    word = reading.subjects[0].word
    return Noun(word, f"{clause.verb} {word}", (clause.verb,))


def verb_texts(clause: Clause, reading: Reading) -> tuple[str, str]:
    """The whole deed, and the verb alone. A denied clause is not in the affirmed caption."""
    nouns = [reading.subjects[0].word, clause.things[0].word][:: 1 - 2 * clause.passive]
    deed = reading.affirmed if clause.verb in reading.affirmed else f" {clause.verb} ".join(nouns)
    return deed, clause.verb.split()[0] if reading.language == "en" else clause.verb


def prefetch(readings: Sequence[Reading], context: Sequence[float], encoder: MentionEncoder) -> None:
    mentions: list[Mention | None] = []
    words: list[tuple[str, str]] = []
    texts: list[str] = []
    for reading, weight in zip(readings, context, strict=True):
        nouns, language = list(reading.subjects), reading.language
        for clause in reading.clauses if weight else ():
            nouns += clause.things
            if clause.kind == "verb" and not clause.things:
                nouns.append(denied_look(clause, reading))
            elif clause.kind == "verb" and not is_preposition(clause.verb, language):
                texts += verb_texts(clause, reading)
        words += [(noun.word, language) for noun in nouns]
        if weight:
            mentions += [whole_mention(reading), *(described_mention(noun, language) for noun in nouns)]
    encoder.prefetch(list(filter(None, mentions)), words, texts)
