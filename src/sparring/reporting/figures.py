"""Saves a report's figures as PNG and SVG, and its tables and curves as CSV."""

import textwrap
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import matplotlib.style
import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_rgb
from matplotlib.figure import Figure

from sparring.reporting.charts import Chart, file_names
from sparring.reporting.cross_play import Heat
from sparring.reporting.sheets import chart_rows, to_csv
from sparring.reporting.svg import draw_chart
from sparring.store.files import atomically, write_text
from sparring.viewer import wording

DOTS_PER_INCH = 200
STYLE: dict[str, Any] = {"text.parse_math": False, "svg.fonttype": "none", "svg.hashsalt": "same"}
"""Whatever the user's own style is, names stay text."""


def save_figures(content: Mapping[str, Any], folder: Path) -> None:
    """`content` is that of a page."""
    with matplotlib.style.context(["default", STYLE]):
        for part, charts in content["figures"].items():
            for name, chart in zip(file_names(part, charts), charts, strict=True):
                _save(_chart_figure(chart), folder / name)
                write_text(folder / f"{name}.csv", to_csv(chart_rows(chart)))
        if table := (content.get("verdict") or {}).get("table"):
            _save(heat_map(table, content["heat"]), folder / "cross-play")
    for name, rows in content["sheets"].items():
        write_text(folder / f"{name}.csv", to_csv(rows))


def _save(figure: Figure, stem: Path) -> None:
    for kind in ("png", "svg"):
        with atomically(stem.with_suffix(f".{kind}")) as partial:
            figure.savefig(
                partial,
                format=kind,
                dpi=DOTS_PER_INCH,
                bbox_inches="tight",
                metadata={"Date": None},
            )


def _chart_figure(chart: Chart) -> Figure:
    figure = Figure(figsize=(6, 3.4))
    axes = figure.add_subplot(frameon=False)
    lines = draw_chart(axes, chart)
    axes.set_title(chart.full_title, loc="left", weight="bold", pad=16)
    axes.set(xlabel="steps", ylabel=chart.axis)
    _add_note(axes, chart.note)
    labels = [one.label for one in chart.series] + [wording.player(x.label) for x in chart.levels]
    axes.legend(lines, labels, frameon=False, loc="upper left", bbox_to_anchor=(1, 1))
    return figure


def heat_map(table: Mapping[str, Any], heat: Heat) -> Figure:
    rows, columns = ([*map(wording.player, table[key])] for key in ("rows", "columns"))
    width = max(0.75, 0.075 * max(len(cell.interval) for own in heat.cells for cell in own))
    figure = Figure(figsize=(width * len(columns) + 1, 0.55 * len(rows) + 1))
    axes = figure.add_subplot(frameon=False)
    colours = [[to_rgb(cell.colour) for cell in own] for own in heat.cells]
    axes.pcolormesh(np.array(colours), edgecolors="white", linewidth=1)
    for i, own in enumerate(heat.cells):
        for j, cell in enumerate(own):
            axes.text(j + 0.5, i + 0.5, cell.value, ha="center", weight="bold")
            axes.text(j + 0.5, i + 0.8, cell.interval, ha="center", size=7)
    axes.set_xticks(np.arange(len(columns)) + 0.5, columns, rotation=30, ha="right")
    axes.set_yticks(np.arange(len(rows)) + 0.5, rows)
    axes.tick_params(length=0)
    axes.invert_yaxis()
    axes.set_title(heat.title, loc="left", weight="bold")
    axes.set(xlabel=heat.column, ylabel=heat.row)
    _add_note(axes, heat.note)
    return figure


def _add_note(axes: Axes, note: str) -> None:
    place: dict[str, Any] = {"xycoords": (axes, axes.xaxis.label), "textcoords": "offset points"}
    axes.annotate(textwrap.fill(note, 90), (0, 0), (0, -6), **place, va="top", size=8)
