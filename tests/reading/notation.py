"""A reading in one line, so that a table can hold the whole of it."""

from probe.reading.reader import read


def reading_of(text, words):
    """Square brackets mark the subject."""
    span = (text.index("["), text.index("]") - 1) if "[" in text else None
    return read(text.replace("[", "").replace("]", ""), span, words)


def _nouns(nouns):
    return "/".join(noun.word + (f"({','.join(noun.describing)})" if noun.describing else "") for noun in nouns)


def _clause(clause):
    count = f"{clause.least or ''}..{clause.most or ''}" if clause.least or clause.most else ""
    verb = f"'{clause.verb}'" if clause.verb else ""
    parts = ["not" * clause.negated, clause.kind, verb, "by" * clause.passive, count, clause.place, clause.extreme]
    return " ".join(filter(None, [*parts, _nouns(clause.things)]))


def summary(reading):
    """The subjects, each clause, each unchecked part after "?", and the rest after "+"."""
    rest = ["+" + " ".join(reading.rest)] if reading.rest else []
    unchecked = [f"?{words}" for words in reading.unchecked]
    return "; ".join([_nouns(reading.subjects), *map(_clause, reading.clauses), *unchecked, *rest])
