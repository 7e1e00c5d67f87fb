"""What a chart shows, apart from how it is drawn."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from sparring.viewer.palette import Pen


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
    subject: str = ""
    """What the page's heading above it says, for a figure that is saved without the page."""
    measure: str = ""
    """What the values are, if the title does not say."""

    @property
    def full_title(self) -> str:
        return f"{self.subject}: {self.title}" if self.subject else self.title

    @property
    def axis(self) -> str:
        return self.measure or self.title.rpartition(": ")[2]


def file_names(part: str, charts: Sequence[Chart]) -> list[str]:
    """For the charts of one part of a page. The number keeps titles apart that are alike."""
    words = (re.sub(r"\W+", "-", chart.title.lower())[:50].strip("-") for chart in charts)
    return [f"{part}-{number}-{title}" for number, title in enumerate(words, start=1)]


def with_data(charts: Sequence[Chart]) -> list[Chart]:
    return [chart for chart in charts if chart.series]
