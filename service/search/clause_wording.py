"""A reading's parts in plain English."""

from collections.abc import Iterable

from probe.reading.parts import Clause

_RELATIONS = {"left_of": "left of", "right_of": "right of", "inside": "in"}
_PLACES = {"left": "on the left", "right": "on the right", "top": "at the top", "bottom": "at the bottom"}


def any_of(phrases: Iterable[str]) -> str:
    return " or ".join(f"'{phrase}'" for phrase in phrases)


def said(clause: Clause) -> str:
    things = f"{_count(clause)} {any_of(noun.phrase for noun in clause.things)}".strip()
    if clause.kind == "with":
        return f"{'without' if clause.negated else 'with'} {things}"
    if clause.kind == "number":
        words = f"{_count(clause)} in the photo"
    elif clause.place:
        words = _PLACES.get(clause.place, "in the middle")
    elif clause.extreme:
        words = f"the {clause.extreme} in the photo"
    elif clause.passive:
        by = f"{clause.verb} by"
        words = f"{by} {things}" if by in clause.text else f"with {things} {clause.verb} it"
    else:
        words = f"{clause.verb if clause.kind == 'verb' else _RELATIONS.get(clause.kind, clause.kind)} {things}".strip()
    return f"not {words}" if clause.negated else words


def _count(clause: Clause) -> str:
    least, most = clause.least, clause.most
    if most is None:
        return "" if least is None else f"at least {least}"
    return f"exactly {most}" if least == most else f"{least} to {most}" if least else f"at most {most}"
