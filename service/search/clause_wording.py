"""A reading in plain English."""

from service.search.clauses import Clause, Noun, Reading

_RELATIONS = {"left_of": "left of", "right_of": "right of", "inside": "in"}
_PLACES = {"left": "on the left", "right": "on the right", "top": "at the top", "bottom": "at the bottom"}


def said_in_one_line(reading: Reading) -> str:
    return ", ".join([_any_of(reading.subjects), *map(_said, reading.clauses)])


def _any_of(nouns: list[Noun]) -> str:
    return " or ".join(f"'{noun.phrase or noun.word}'" for noun in nouns)


def _said(clause: Clause) -> str:
    things = f"{_count(clause)} {_any_of(clause.things)}".strip()
    if clause.kind == "with":
        return f"{'without' if clause.negated else 'with'} {things}"
    if clause.kind == "number":
        said = f"{_count(clause)} in the photo"
    elif clause.place:
        said = _PLACES.get(clause.place, "in the middle")
    elif clause.extreme:
        said = f"the {clause.extreme} in the photo"
    elif clause.passive:
        said = f"with {things} {clause.verb} it"
    else:
        said = f"{clause.verb if clause.kind == 'verb' else _RELATIONS.get(clause.kind, clause.kind)} {things}".strip()
    return f"not {said}" if clause.negated else said


def _count(clause: Clause) -> str:
    least, most = clause.least, clause.most
    if most is None:
        return "" if least is None else f"at least {least}"
    return f"exactly {most}" if least == most else f"{least} to {most}" if least else f"at most {most}"
