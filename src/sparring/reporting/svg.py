"""Draws a chart as inline SVG.

Titles and legends are left to the page, so no name of a user's passes through Matplotlib: a `$`
stays a `$`, and the browser finds a font for any script.
"""

from io import StringIO
from typing import Any

import numpy as np
from markupsafe import Markup
from matplotlib.axes import Axes
from matplotlib.backends.backend_svg import RendererSVG
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import FuncFormatter, MaxNLocator

from sparring.reporting.charts import Chart, Series
from sparring.viewer.palette import GRID, MUTED, Pen
from sparring.viewer.wording import compact

WIDTH, HEIGHT = 360, 200
LEFT, RIGHT, BOTTOM, TOP = 46, 14, 22, 15
FONT_SIZE = 11
POINTS_PER_INCH = 72
FEW_POINTS = 25
"""A curve with no more than this many shows each of them."""
STRETCHES = 250
"""A long curve is drawn by the extremes of this many stretches, each about a pixel wide."""

_METADATA = ("Creator", "Date", "Format", "Type")


def to_svg(chart: Chart) -> Markup:
    size = (WIDTH / POINTS_PER_INCH, HEIGHT / POINTS_PER_INCH)
    figure = Figure(figsize=size, dpi=POINTS_PER_INCH, frameon=False)
    figure.set_layout_engine("none")
    box = (LEFT / WIDTH, BOTTOM / HEIGHT, 1 - (LEFT + RIGHT) / WIDTH, 1 - (BOTTOM + TOP) / HEIGHT)
    axes = figure.add_axes(box, frameon=False)
    draw_chart(axes, chart)

    text = StringIO()
    renderer = _PageRenderer(WIDTH, HEIGHT, text, metadata=dict.fromkeys(_METADATA))
    figure.draw(renderer)
    renderer.finalize()
    drawing = text.getvalue().partition("</defs>")[2]  # After the prologue and a global style.
    return Markup(f'<svg viewBox="0 0 {WIDTH} {HEIGHT}" aria-hidden="true">{drawing}')


def draw_chart(axes: Axes, chart: Chart) -> list[Line2D]:
    """Without title or legend. Returns the line of each series, then of each level."""
    for series in chart.series:
        _draw_series(axes, series)
    for level in chart.levels:
        axes.axhline(level.value, linewidth=1.3, zorder=1.8, **_stroke(level.pen))
    lines = list(axes.lines)
    for place, step in enumerate(chart.marks, start=1):
        axes.axvline(step, linewidth=0.8, **_stroke(Pen(MUTED, (2.0, 3.0))))
        axes.text(step, 1.03, str(place), transform=axes.get_xaxis_transform(), ha="center")
    _draw_scales(axes, chart)
    return lines


def outline(values: np.ndarray) -> np.ndarray:
    """The indices of the points to draw. They keep both ends and every spike."""
    stretches = np.array_split(np.arange(len(values)), min(STRETCHES, len(values)))
    extremes = [part[pick(values[part])] for part in stretches for pick in (np.argmin, np.argmax)]
    return np.unique([0, *extremes, len(values) - 1])


def _stroke(pen: Pen) -> dict[str, Any]:
    return {"color": pen.colour, "linestyle": (0, pen.dashes) if pen.dashes else "-"}


def _draw_series(axes: Axes, series: Series) -> None:
    kept = outline(series.values)
    steps, values, colour = series.steps[kept], series.values[kept], series.pen.colour
    marker = "o" if len(steps) <= FEW_POINTS else ""
    axes.plot(steps, values, marker=marker, ms=2, lw=1.5, clip_on=False, **_stroke(series.pen))
    if series.band is None:
        return
    low, high = series.band[kept].T
    if len(steps) == 1:
        axes.vlines(steps, low, high, color=colour, alpha=0.3, linewidth=4)
    else:
        axes.fill_between(steps, low, high, color=colour, alpha=0.16, linewidth=0)


def _draw_scales(axes: Axes, chart: Chart) -> None:
    last = max([*(series.steps[-1] for series in chart.series), *chart.marks])
    axes.set_xlim(0, max(last, 1) * 1.01)
    axes.xaxis.set_major_locator(MaxNLocator(5, steps=[1, 2, 2.5, 5, 10], integer=True))
    axes.xaxis.set_major_formatter(FuncFormatter(lambda step, _: compact(step)))
    if chart.share:
        axes.set_ylim(-0.02, 1.02)
        axes.set_yticks([0, 0.25, 0.5, 0.75, 1], ["0%", "25%", "50%", "75%", "100%"])
    else:
        axes.yaxis.set_major_locator(MaxNLocator(6, steps=[1, 2, 5, 10]))
        axes.yaxis.set_major_formatter(FuncFormatter(lambda value, _: compact(value)))
    axes.tick_params(bottom=False, left=False, length=0, pad=6, labelsize=FONT_SIZE)
    axes.grid(True, axis="y", color=GRID, linewidth=1, linestyle="-")
    axes.set_axisbelow(True)


class _PageRenderer(RendererSVG):
    """Writes text as text, in the page's font. Matplotlib's own switch for that is a global."""

    def get_text_width_height_descent(self, s: str, prop: Any, ismath: Any) -> Any:
        return 0.0, FONT_SIZE, 0.2 * FONT_SIZE  # With no width, a text's x is its anchor.

    def draw_text(
        self,
        gc: Any,
        x: float,
        y: float,
        s: str,
        prop: Any,
        angle: float,
        ismath: Any = False,
        mtext: Any = None,
    ) -> None:
        anchor = {"center": "middle", "right": "end"}.get(mtext.get_horizontalalignment(), "start")
        place = {"x": f"{x:.1f}", "y": f"{y:.1f}", "text-anchor": anchor}
        self.writer.element("text", s, attrib=place)

    def draw_tex(self, *arguments: Any, **options: Any) -> None:
        """For users whose own Matplotlib settings turn LaTeX on."""
        self.draw_text(*arguments, **options)

    def open_group(self, s: str, gid: str | None = None) -> None:
        """Groups are numbered from 1 in each figure, so their ids would repeat in a page."""

    def close_group(self, s: str) -> None:
        """See `open_group`."""
