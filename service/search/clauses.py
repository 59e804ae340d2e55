"""A caption's reading, as answers give it and as a query may send it."""

from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, Field, model_validator

from probe.reading import parts
from service import limits
from service.search.clause_wording import any_of, said
from service.search.fields import Flag, Whole
from service.validation import Request

# An answer has these types too, so they must hold whatever a caption can.
_MOST = limits.CAPTION_CHARACTERS
Words = Annotated[str, Field(max_length=_MOST)]
Count = Annotated[Whole, Field(ge=0, le=limits.COUNT)]


class Noun(Request):
    word: Words = Field(pattern=r"\S", description="The name of a thing.")
    describing: list[Words] = Field([], max_length=_MOST, description="The words that describe it.")
    phrase: Words = Field("", description="The word with those, in their order. Left out: they come first.")

    def part(self) -> parts.Noun:
        phrase = self.phrase if self.word in self.phrase else " ".join([*self.describing, self.word])
        return parts.Noun(self.word, phrase, tuple(self.describing))


class Clause(Request):
    kind: Literal[parts.Relation, "number", "place", "extreme"] = Field(
        description="A relation to other things, a number, a place in the photo, or an extreme."
    )
    negated: Flag = Field(False, description="With `with`, this is without.")
    things: list[Noun] = Field([], max_length=_MOST, description="A relation's other thing, or any of several.")
    verb: Words = Field("", description="As in 'sitting on'. With `with`, it means that the thing is worn.")
    passive: Flag = Field(False, description="The other thing does the verb to the subject.")
    least: Count | None = Field(
        None, description="At least this many: of the other thing, or for `number` of the subject."
    )
    most: Count | None = Field(None, description="At most this many.")
    place: parts.Place | None = None
    extreme: parts.Extreme | None = Field(None, description="Among the things of the subject's kind in its photo.")
    text: Words = Field("", description="The words of the caption that say it.")

    @model_validator(mode="after")
    def _is_complete(self) -> Self:
        relation = self.kind not in ("number", "place", "extreme")
        if self.kind in ("place", "extreme", "verb") and not str(getattr(self, self.kind) or "").strip():
            raise ValueError(f"a clause of the kind {self.kind} needs `{self.kind}`")
        if relation != bool(self.things) and not (self.kind == "verb" and self.negated):
            raise ValueError(f"a clause of the kind {self.kind} {'needs' if relation else 'takes no'} `things`")
        if stray := [name for name in ("place", "extreme") if getattr(self, name) and name != self.kind]:
            raise ValueError(f"a clause of the kind {self.kind} takes no `{stray[0]}`")
        if self.kind == "number" and self.least is None and self.most is None:
            raise ValueError("a clause of the kind number needs `least` or `most`")
        if self.most is not None and (self.least or 0) > self.most:
            raise ValueError("least must not be above most")
        return self

    def part(self) -> parts.Clause:
        return parts.Clause(**_with_things(self, tuple(noun.part() for noun in self.things)))


class Reading(BaseModel):
    language: str = Field(description="As told by the caption's script and function words, such as en.")
    subjects: list[Noun] = Field(description="A hit is any of these.")
    denied: bool = Field(description="The caption says that the subjects are not there. Whole photos then lack them.")
    clauses: list[Clause] = Field(description="A hit meets all of these.")
    wording: list[str] = Field(description="Each clause in plain English.")
    unchecked: list[str] = Field(description="Words that ask for what cannot be checked. Probabilities allow for them.")

    @classmethod
    def of(cls, reading: parts.Reading) -> Self:
        def nouns(some: tuple[parts.Noun, ...]) -> list[Noun]:
            return [Noun.model_construct(word=n.word, describing=list(n.describing), phrase=n.phrase) for n in some]

        clauses = [Clause.model_construct(**_with_things(each, nouns(each.things))) for each in reading.clauses]
        return cls(
            language=reading.language,
            subjects=nouns(reading.subjects),
            denied=reading.denied,
            clauses=clauses,
            wording=[said(clause) for clause in reading.clauses],
            unchecked=list(reading.unchecked),
        )

    def in_one_line(self) -> str:
        return ", ".join([any_of(noun.phrase for noun in self.subjects), *self.wording])


def _with_things(clause: Clause | parts.Clause, things: object) -> dict[str, Any]:
    return vars(clause) | {"things": things}
