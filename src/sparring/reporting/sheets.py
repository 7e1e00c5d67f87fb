"""A page's tables as rows of plain values, and those as CSV."""

import csv
from collections.abc import Mapping, Sequence
from io import StringIO
from typing import Any

from sparring.reporting.charts import Chart
from sparring.reporting.progress import Meeting

Rows = list[Sequence[Any]]
"""The first is the header."""

_STARTS_A_FORMULA = ("=", "+", "-", "@", "\t", "\r", "\n")


def to_csv(rows: Rows) -> str:
    """With the byte-order mark by which Excel knows UTF-8. Text never becomes a formula."""
    text = StringIO()
    csv.writer(text).writerows([map(_inert, row) for row in rows])
    return "\N{BYTE ORDER MARK}" + text.getvalue()


def _inert(cell: Any) -> Any:
    if not isinstance(cell, str) or not cell.lstrip(" ").startswith(_STARTS_A_FORMULA):
        return cell
    try:
        float(cell)
    except ValueError:
        return f"'{cell}"
    return cell


def chart_rows(chart: Chart) -> Rows:
    rows: Rows = [("series", "step", "value", "low", "high")]
    for one in chart.series:
        band = [(None, None)] * len(one.steps) if one.band is None else one.band.tolist()
        points = zip(one.steps.tolist(), one.values.tolist(), band, strict=True)
        rows += [(one.label, step, value, *edges) for step, value, edges in points]
    return rows + [(level.label, None, level.value, None, None) for level in chart.levels]


def settings_rows(settings: Mapping[str, str]) -> Rows:
    return [("setting", "value"), *settings.items()]


def verdict_sheets(verdict: Mapping[str, Any]) -> dict[str, Rows]:
    measures = ("score", "score_low", "score_high", "payoff", "payoff_low", "payoff_high")
    standing: Rows = [("side", "player", "step", "against", *measures)]
    for side, entry in verdict["sides"].items():
        for which in ("best", "last") if entry["best"] else ():
            one = entry[which]
            met = {"finalists" if verdict["table"] else "": one, **one["against_scripts"]}
            standing += [(side, which, one["step"], name, *_figures(f)) for name, f in met.items()]
        if not verdict["table"]:
            scripts = [one for one in entry["players"] if one["kind"] == "script"]
            standing += [(side, one["name"], None, "", *_figures(one)) for one in scripts]
    if not (table := verdict["table"]):
        return {"verdict": standing}
    cells: Rows = [("row", "column", *measures, "other_payoff")]
    cells += [
        (_name(row), _name(column), *_figures(cell), cell["other_payoff"])
        for row, own in zip(table["rows"], table["cells"], strict=True)
        for column, cell in zip(table["columns"], own, strict=True)
    ]
    return {"verdict": standing, "cross-play": cells}


def _name(player: str) -> str:
    """A spreadsheet would take `@512` for a formula."""
    return f"run{player}" if player.startswith("@") else player


def _figures(figures: Mapping[str, Any]) -> tuple[Any, ...]:
    scores, payoffs = (figures.get(key) or (None, None) for key in ("interval", "payoff_interval"))
    return figures.get("score"), *scores, figures["payoff"], *payoffs


def meeting_rows(meetings: Mapping[str, Sequence[Meeting]]) -> Rows:
    rows: Rows = [("side", "opponent", "games", "score", "payoff", "share")]
    for side, met in meetings.items():
        total = sum(one.games for one in met)
        rows += [(side, _name(one.opponent), *one[1:], one.games / total) for one in met]
    return rows
