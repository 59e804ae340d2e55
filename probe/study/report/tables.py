"""The study's tables and remarks as text, the same for the terminal and the report."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from probe.study.design.splits import METHOD_SIZES, TESTS
from probe.study.design.trials import CANDIDATES
from probe.study.results.findings import ENOUGH_COVERAGE, Finding
from probe.study.results.metrics import CONFIDENCE, NOT_RUN
from probe.study.results.published import PEOPLE
from probe.study.results.summary import PICKS, CollectionScores, ConditionScores

_MEASURES = ("IR@1", "IR@5", "CR@1", "CR@5")


@dataclass(frozen=True)
class ReportTable:
    """`plot` names the figure that goes with it."""

    title: str
    note: str
    headers: list[str]
    rows: list[list[str]]
    plot: str = ""


def span(values: Iterable[float]) -> str:
    low, *_, high = sorted([*values] * 2)
    return f"{low:,}" if low == high else f"{low:,} to {high:,}"


def label(row: ConditionScores) -> str:
    marks = ["grounded"] if row.grounded and row.kind == "encoder" else []
    marks += ["the detector's own tower"] if row.own_tower and row.kind == "encoder" else []
    marks += [f"covers {100 * row.coverage:.1f}% of mentions"] if row.coverage < 1 else []
    return f"{row.name} ({', '.join(marks)})" if marks else row.name


def findings_table(findings: Sequence[Finding]) -> ReportTable:
    rows = []
    for finding in findings:
        lead = [finding.claim, finding.verdicts["unseen"]]
        for one in finding.comparisons:
            cells = [f"{one.differences[t]:+} ({one.verdicts[t]})" if t in one.verdicts else "" for t in TESTS]
            rows.append([*lead, one.name, *cells])
            lead = ["", ""]
        if not finding.comparisons:
            rows.append([finding.claim, NOT_RUN, "", "", ""])
    note = (
        "Differences in IR@1 are taken split by split; mean ± standard deviation, in points. A comparison holds or "
        f"fails when its {CONFIDENCE:.0%} t interval excludes zero, which takes two splits or more. The verdict is "
        "that on unseen categories. The splits share one data set, so the intervals say nothing of other data. "
        f"Static vectors count only if they cover {ENOUGH_COVERAGE:.0%} of the mentions."
    )
    return ReportTable("Findings", note, ["Finding", "Verdict", "Comparison", "Unseen", "Seen"], rows)


def section_tables(section: CollectionScores, main: bool) -> list[ReportTable]:
    rows = section.of_kind("random", "control", "schedule", "alone", "encoder")
    if not main:
        return [
            _recall(section, f"{section.name}: unseen categories", rows, "unseen", "flickr30k"),
            _recall(section, f"{section.name}: seen categories", rows, "seen", ""),
        ]
    tables = [_recall(section, f"{test.capitalize()} categories", rows, test, test, test) for test in TESTS]
    if losses := section.of_kind("loss"):
        tables.append(_recall(section, "Losses, on unseen categories", [section.first, *losses], "unseen", "unseen"))
    if section.of_kind("masking"):
        tables.append(_masking(section))
    if section.adjectives:
        tables.append(_adjectives(section))
    return [*tables, _picks(section, rows)]


def remarks(section: CollectionScores) -> list[str]:
    """The data, and where this run departs from the method."""
    sizes = {part: span(counts) for part, counts in section.sizes.items()}
    scaled = any(min(section.sizes[part]) < size for part, size in METHOD_SIZES.items())
    method = "the method's {validation:,}, {seen:,} and {unseen:,}".format(**METHOD_SIZES)
    trained = section.first.training
    said = [
        f"{section.name}: {section.pairs:,} pairs in {section.categories:,} categories, from {section.photos:,} photos "
        f"with features of {section.space}. In each of {len(trained)} split(s), "
        f"{len(section.unseen_categories[0])} categories are unseen and {sizes['train']} pairs train.",
        f"Validation has {sizes['validation']} pairs, the seen test {sizes['seen']} and the unseen test "
        f"{sizes['unseen']}" + (f": scaled down to the data from {method}." if scaled else ", as in the method."),
        f"Probes train until validation stops improving: {span(run['steps'] for run in trained)} steps of "
        f"{span(run['batch_size'] for run in trained)} pairs for {section.first.name}.",
    ]
    for row in section.of_kind("schedule"):
        steps = span(run["steps"] for run in row.training)
        said.append(f"The method's fixed schedule, 5 epochs in batches of 3,072, is {steps} steps here.")
    cut = [row.name for row in section.rows if row.kind != "schedule" and not all(r["converged"] for r in row.training)]
    return [*said, f"Stopped by max_epochs in some split: {'; '.join(cut)}."] if cut else said


def _galleries(section: CollectionScores, *tests: str) -> str:
    return "Gallery: " + ", ".join(f"{span(section.sizes[test])} {test} regions" for test in tests) + "."


def _recall(
    section: CollectionScores, title: str, rows: Sequence[ConditionScores], test: str, paper: str, plot: str = ""
) -> ReportTable:
    headers = ["", *_MEASURES]
    cells = [[label(row), *(f"{row.scores[f'{test} {measure}']}" for measure in _MEASURES)] for row in rows]
    if any(paper in row.published for row in rows):
        data = "Flickr30k" if paper == "flickr30k" else "MS-COCO"
        headers.append(f"Published IR@1 / IR@5 / CR@1 ({data}; not comparable)")
        cells = [[*line, row.published.get(paper, "")] for line, row in zip(cells, rows, strict=True)]
    return ReportTable(title, f"Percent, mean ± standard deviation. {_galleries(section, test)}", headers, cells, plot)


def _masking(section: CollectionScores) -> ReportTable:
    keys = [f"{test} {measure}" for test in TESTS for measure in ("IR@1", "CR@1")]
    rows = [section.first, *section.of_kind("masking")]
    cells = [[f"{100 * row.masking:g}%", *(f"{row.scores[key]}" for key in keys)] for row in rows]
    note = f"{section.first.name}, with a probe trained and tested at each level. {_galleries(section, *TESTS)}"
    return ReportTable(
        "Masking the context", note, ["Masked", *(key[0].upper() + key[1:] for key in keys)], cells, "masking"
    )


def _adjectives(section: CollectionScores) -> ReportTable:
    cells = [
        [test.capitalize(), f"{sides.with_adjective}", f"{sides.without}", span(sides.matched)]
        for test, sides in section.adjectives.items()
    ]
    note = (
        f"IR@1 of {section.first.name}. Both sides search the same gallery and are weighted to the same mix of "
        f"categories. {_galleries(section, *TESTS)}"
    )
    return ReportTable("Adjectives", note, ["Categories", "With an adjective", "Without", "Matched pairs"], cells)


def _picks(section: CollectionScores, rows: Sequence[ConditionScores]) -> ReportTable:
    candidates = span(min(CANDIDATES, size) for size in section.sizes["unseen"])
    cells = [[label(row), f"{row.scores[PICKS]}", row.published.get("picks", "")] for row in rows]
    note = f"One trial for each unseen test pair: its region among {candidates} of that test's."
    headers = ["", "Right, percent", "Published (not comparable)"]
    return ReportTable(f"Pick one of {candidates}", note, headers, [*cells, ["People", "not measured", PEOPLE]])
