"""What a chart shows, apart from how it is drawn."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from sparring.reporting.palette import Pen


class Series(NamedTuple):
    label: str
    pen: Pen
    steps: np.ndarray
    values: np.ndarray
    band: np.ndarray | None = None
    """[step, 2]: the low and the high edge."""


class Level(NamedTuple):
    """A horizontal line to compare with."""

    label: str
    pen: Pen
    value: float


@dataclass(frozen=True)
class Chart:
    """Values over steps."""

    title: str
    series: Sequence[Series]
    note: str = ""
    side: int | None = None
    """The side that the whole chart is about."""
    share: bool = False
    """The values lie between 0 and 1, and read as percentages."""
    levels: Sequence[Level] = ()
    marks: Sequence[int] = ()
    """The steps of events, which the page lists by number."""


def with_data(charts: Sequence[Chart]) -> list[Chart]:
    return [chart for chart in charts if chart.series]
