"""The verdict's table as a heat map: of scores, or of payoffs where scores would mislead."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from sparring.viewer import palette, wording


class Cell(NamedTuple):
    value: str
    interval: str
    colour: str


class Heat(NamedTuple):
    title: str
    cells: list[list[Cell]]
    row: str
    column: str
    note: str


def heat_of(verdict: Mapping[str, Any], row: str, column: str) -> Heat:
    """A cell has the colour of whoever leads. Where nobody wins, darker pays the row more."""
    cells = verdict["table"]["cells"]
    about = row, column, f"With 95% intervals, from at least {verdict['games']:,} games a cell."
    if verdict["measure"] == "score":
        title = f"Score of {row} against {column}, in percent"
        return Heat(title, [[_scored(cell) for cell in own] for own in cells], *about)
    if "score" in cells[0][0]:
        shades = [[cell["payoff"] - cell["other_payoff"] for cell in own] for own in cells]
    else:
        lowest = min(cell["payoff"] for own in cells for cell in own)
        shades = [[cell["payoff"] - lowest for cell in own] for own in cells]
    darkest = max(abs(shade) for own in shades for shade in own) or 1.0
    return Heat(
        f"Payoff of {row} against {column}",
        [
            [_paid(cell, 0.5 + shade / darkest / 2) for cell, shade in zip(*both, strict=True)]
            for both in zip(cells, shades, strict=True)
        ],
        *about,
    )


def _scored(cell: Mapping[str, Any]) -> Cell:
    score, low, high = (wording.count(100 * x) for x in (cell["score"], *cell["interval"]))
    return Cell(score, f"{low}\N{EN DASH}{high}", palette.heat(cell["score"]))


def _paid(cell: Mapping[str, Any], warmth: float) -> Cell:
    payoff, *ends = wording.estimate(cell["payoff"], cell["payoff_interval"])
    return Cell(payoff, " to ".join(ends), palette.heat(warmth))
