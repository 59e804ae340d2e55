"""A reading as plain data."""

from dataclasses import dataclass
from typing import Any, Literal

Span = tuple[int, int]
Relation = Literal["with", "near", "left_of", "right_of", "above", "below", "inside", "verb"]
Place = Literal["left", "right", "top", "bottom", "middle"]
Extreme = Literal["largest", "smallest", "leftmost", "rightmost", "highest", "lowest"]


@dataclass(frozen=True)
class Noun:
    """`word` names a thing, in one word or more. `phrase` is that with its `describing` words, in their order.

    Where a concept was named, the reading that is scored has a plain word, and the concept's term as `taught`.
    """

    word: str
    phrase: str
    describing: tuple[str, ...] = ()
    taught: Any = None


@dataclass(frozen=True)
class Clause:
    """One condition on the subject. `text` is the words of the caption that say it.

    - A relation holds between the subject and any of `things`. `least` and `most` count those.
    - `verb` has the verb with its preposition, as in "sitting on", and may lack things. With `passive`, the thing does
      it to the subject.
    - `number` counts the subject's kind in the photo, from `least` to `most`.
    - `place` is a part of the photo, and `extreme` compares the subject with the others of its kind there.
    """

    kind: Relation | Literal["number", "place", "extreme"]
    negated: bool = False
    things: tuple[Noun, ...] = ()
    verb: str = ""
    passive: bool = False
    least: int | None = None
    most: int | None = None
    place: Place | None = None
    extreme: Extreme | None = None
    text: str = ""


@dataclass(frozen=True)
class Reading:
    """A hit is any of `subjects`, and meets all `clauses`. The first subject is the word at `span` of the caption.

    `unchecked` are the words that ask for something that boxes cannot show. `affirmed` is the caption without its
    request, its quotation marks and all that it denies, and `affirmed_span` is the first subject's place in that.
    `rest` are the content words of `affirmed` that belong to no subject, clause or unchecked part.
    With `denied`, the caption says that the subjects are not there, as in "no people".
    """

    caption: str
    span: Span
    language: str
    subjects: tuple[Noun, ...]
    clauses: tuple[Clause, ...]
    unchecked: tuple[str, ...]
    affirmed: str
    affirmed_span: Span
    rest: tuple[str, ...] = ()
    denied: bool = False
