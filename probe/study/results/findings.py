"""The method's findings, each judged from paired differences in IR@1."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from statistics import fmean

from probe.encoders.specs import parse_spec
from probe.study.design.splits import TESTS
from probe.study.results.metrics import FAILED, HELD, NOT_RUN, WITHIN_SPREAD, Score, verdict
from probe.study.results.summary import CollectionScores, ConditionScores

# Static vectors that lack many of the words would lose for that reason, and not for want of context.
ENOUGH_COVERAGE = 0.95


@dataclass(frozen=True)
class Comparison:
    """The difference in points, and what it says of the finding, for each test."""

    name: str
    differences: dict[str, Score]
    verdicts: dict[str, str]


@dataclass(frozen=True)
class Finding:
    """`verdicts["unseen"]` is the one that answers to the method's claim."""

    claim: str
    verdicts: dict[str, str]
    comparisons: list[Comparison]


def judge_findings(section: CollectionScores) -> list[Finding]:
    first = section.first
    static = [row for row in section.of_kind("encoder") if parse_spec(row.encoder)[0] == "static"]
    contextual = [row for row in section.of_kind("encoder") if row not in static]
    covering = [row for row in static if row.coverage >= ENOUGH_COVERAGE]
    no_context = [*section.of_kind("alone"), *covering] if first in contextual else []
    (control,), (random,) = section.of_kind("control"), section.of_kind("random")
    claims = {
        "Context beats no context": [_compare(first, row) for row in no_context],
        "Masking the context hurts": [_compare(first, row) for row in section.of_kind("masking")[-1:]],
        "Adjectives help": _adjectives(section),
        "InfoNCE is the best loss": [_compare(first, row) for row in section.of_kind("loss")],
        "Grounded encoders lead": _grounded(contextual),
        "The control fails on unseen categories": [
            _compare(first, control, tests=["unseen"]),
            _compare(control, random, _no_gain, ["unseen"], " (no gain expected)"),
        ],
    }
    return [
        Finding(claim, {test: combined(one.verdicts.get(test, NOT_RUN) for one in found) for test in TESTS}, found)
        for claim, found in claims.items()
    ]


def combined(verdicts: Iterable[str]) -> str:
    """A finding holds only if all its comparisons do, and fails if any does."""
    given = set(verdicts)
    return next((outcome for outcome in (FAILED, WITHIN_SPREAD, HELD) if outcome in given), NOT_RUN)


def _compare(
    one: ConditionScores,
    other: ConditionScores,
    rule: Callable[[Score], str] = verdict,
    tests: Sequence[str] = TESTS,
    remark: str = "",
) -> Comparison:
    differences = {test: one.scores[f"{test} IR@1"] - other.scores[f"{test} IR@1"] for test in tests}
    return _comparison(f"{one.name} minus {other.name}{remark}", differences, rule)


def _comparison(name: str, differences: dict[str, Score], rule: Callable[[Score], str] = verdict) -> Comparison:
    return Comparison(name, differences, {test: rule(difference) for test, difference in differences.items()})


def _no_gain(difference: Score) -> str:
    return {HELD: FAILED, NOT_RUN: NOT_RUN}.get(verdict(difference), HELD)


def _adjectives(section: CollectionScores) -> list[Comparison]:
    differences = {test: sides.with_adjective - sides.without for test, sides in section.adjectives.items()}
    return [_comparison("With an adjective minus without", differences)] if differences else []


def _grounded(rows: Sequence[ConditionScores]) -> list[Comparison]:
    """Each grounded encoder against the text-only one that is best on validation."""
    text_only = [row for row in rows if not row.grounded]
    if not text_only:
        return []
    rival = max(text_only, key=lambda row: fmean(run["validation"] for run in row.training))
    return [_compare(row, rival) for row in rows if row.grounded]
