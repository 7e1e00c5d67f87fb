"""Charts of a verdict: how strong each snapshot is."""

from collections.abc import Mapping
from typing import Any

from sparring.reporting.charts import Chart, Level, Series, with_data
from sparring.reporting.curves import curve_of
from sparring.viewer.palette import Pens, side_pen


def strength_charts(verdict: Mapping[str, Any], measure: str, pens: Pens) -> list[Chart]:
    """A chart per side of `rating`, `payoff` or `weakness`. Players without a step are levels."""
    charts = []
    for side, (name, entry) in enumerate(verdict["sides"].items()):
        players = [one for one in entry["players"] if measure in one]
        steps = {one["step"]: one for one in players if one["step"] is not None}
        found = curve_of(sorted(steps.items()), measure)
        series = [Series("snapshots", side_pen(side), *found)] if found else []
        levels = [
            Level(one["name"], pens[one["name"]].dashed(), one[measure])
            for one in players
            if one["step"] is None
        ]
        charts.append(
            Chart(
                f"{name}: {measure}",
                series,
                side=side,
                levels=levels,
                subject="Strength over training",
            )
        )
    return with_data(charts)
