"""Precision against recall, as a picture."""

import io
from collections.abc import Sequence
from typing import NamedTuple

from matplotlib.colors import TABLEAU_COLORS
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter
from PIL import Image, ImageDraw

from service.pictures.lettering import write

_OTHERS = "#d5d5d5"
_LEGEND, _LINE = 300, 26
Point = tuple[float, float]
"""Recall and precision."""


class Curve(NamedTuple):
    legend: str
    points: Sequence[Point]
    cut: Point | None
    best: Point | None


def draw_curves(curves: Sequence[Curve]) -> Image.Image:
    """The first ten get a colour and a legend."""
    named = list(zip(curves, map(str, TABLEAU_COLORS.values()), strict=False))
    figure = Figure((6.4, 5.6), 110, layout="constrained")
    axes = figure.subplots()
    for each, colour in [*((each, _OTHERS) for each in curves[len(named) :]), *named]:
        if each.points:
            axes.plot(*zip((0, each.points[0][1]), *each.points, strict=True), color=colour, linewidth=1.6)
    for each, colour in named:
        if each.best:
            axes.plot(*each.best, "o", color=colour, fillstyle="none", markersize=11)
        if each.cut:
            axes.plot(*each.cut, "o", color=colour)
    axes.set(xlim=(-0.02, 1.02), ylim=(-0.02, 1.02), xlabel="Recall", ylabel="Precision")
    axes.set_title("At an IoU of 0.5. A dot is the cut, and a ring the best cut.", fontsize=11)
    axes.grid(color="#eeeeee")
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_formatter(PercentFormatter(1))
    figure.savefig(content := io.BytesIO(), format="png")
    chart = Image.open(content)

    # Matplotlib has one font, and the names may be in any script.
    image = Image.new("RGB", (chart.width + _LEGEND, chart.height), "white")
    image.paste(chart)
    lines = [(colour, each.legend) for each, colour in named]
    lines += [(_OTHERS, f"{len(curves) - len(named):,} more")] * (len(curves) > len(named))
    draw, left = ImageDraw.Draw(image), chart.width + 12
    for row, (colour, text) in enumerate(lines):
        draw.line((left, 40 + row * _LINE, left + 24, 40 + row * _LINE), colour, 4)
        write(draw, text, left + 34, 30 + row * _LINE, 15, _LEGEND - 56, "black")
    return image
