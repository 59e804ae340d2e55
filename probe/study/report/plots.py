"""The report's figures, as PNG."""

import io

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from probe.study.design.splits import TESTS
from probe.study.report.tables import span
from probe.study.results.summary import CollectionScores

PLOTS = (*TESTS, "masking")
_BLUE, _ORANGE, _GREY = "#2b6cb0", "#c05621", "#8a94a0"


def draw_plots(section: CollectionScores) -> dict[str, bytes]:
    figures = {test: _encoders(section, test) for test in TESTS}
    if section.of_kind("masking"):
        figures["masking"] = _masking(section)
    return {name: _png(figure) for name, figure in figures.items()}


def _encoders(section: CollectionScores, test: str) -> Figure:
    rows = section.of_kind("random", "control", "schedule", "alone", "encoder")
    figure = Figure((9, 1.2 + 0.32 * len(rows)), layout="constrained")
    names = [row.name + (" (grounded)" if row.grounded and row.kind == "encoder" else "") for row in rows]
    colours = [_GREY if row.kind != "encoder" else _ORANGE if row.grounded else _BLUE for row in rows]
    for axes, measure in zip(figure.subplots(1, 2, sharey=True), ("IR@1", "CR@1"), strict=True):
        scores = [row.scores[f"{test} {measure}"] for row in rows]
        axes.barh(range(len(rows)), [score.mean for score in scores], color=colours, alpha=0.75)
        for place, score in enumerate(scores):
            axes.plot(score.splits, [place] * len(score.splits), ".", color="#1a202c", markersize=4)
        axes.set_yticks(range(len(rows)), names, parse_math=False)
        axes.set(xlabel=f"{measure}, percent", ylim=(len(rows) - 0.4, -0.6))
        _plain(axes)
    figure.suptitle(f"{_title(section, test)}. Bars are means, dots are splits.", fontsize=11)
    return figure


def _masking(section: CollectionScores) -> Figure:
    rows = [section.first, *section.of_kind("masking")]
    figure = Figure((9, 3.4), layout="constrained")
    for axes, test in zip(figure.subplots(1, 2, sharey=True), TESTS, strict=True):
        levels, scores = [100 * row.masking for row in rows], [row.scores[f"{test} IR@1"] for row in rows]
        axes.plot(levels, [score.splits for score in scores], color=_BLUE, alpha=0.25, linewidth=1)
        axes.plot(levels, [score.mean for score in scores], "o-", color=_BLUE, label="Mean (thin lines: splits)")
        for row in section.of_kind("alone"):
            axes.axhline(row.scores[f"{test} IR@1"].mean, color=_GREY, linestyle="--", label="Word alone")
        axes.set(xlabel="Context tokens masked, percent", xticks=levels)
        axes.set_title(_title(section, test), fontsize=10)
        _plain(axes)
    figure.axes[0].set(ylabel="IR@1, percent", ylim=(0, None))
    figure.axes[0].legend(frameon=False, loc="lower left")
    return figure


def _title(section: CollectionScores, test: str) -> str:
    return f"{test.capitalize()} categories, gallery of {span(section.sizes[test])}"


def _plain(axes: Axes) -> None:
    axes.spines[["top", "right"]].set_visible(False)


def _png(figure: Figure) -> bytes:
    buffer = io.BytesIO()
    figure.savefig(buffer, format="png", dpi=110, metadata={"Software": None})
    return buffer.getvalue()
