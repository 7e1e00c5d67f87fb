"""What a game draws. One viewer shows these shapes for every game; y points up."""

from dataclasses import dataclass
from typing import Literal

PlainColour = Literal[
    "black", "white", "grey", "gray", "red", "green", "blue", "yellow", "orange", "purple", "brown"
]
Colour = int | Literal["obstacle", "goal", "neutral", "cover", "ink"] | PlainColour
"""A side's index or a role, for which the viewer picks the hue, or a plain colour."""


@dataclass(frozen=True)
class Circle:
    x: float
    y: float
    radius: float
    colour: Colour
    filled: bool = True
    agent: int | None = None
    """The index of the agent that this circle stands for."""


@dataclass(frozen=True)
class Bar:
    """A rectangle around (x, y), filled from the left up to `share`."""

    x: float
    y: float
    width: float
    height: float
    colour: Colour
    share: float = 1.0


@dataclass(frozen=True)
class Line:
    x: float
    y: float
    to_x: float
    to_y: float
    colour: Colour


@dataclass(frozen=True)
class Label:
    """Text centred on (x, y)."""

    x: float
    y: float
    text: str
    colour: Colour = "ink"


Shape = Circle | Bar | Line | Label
