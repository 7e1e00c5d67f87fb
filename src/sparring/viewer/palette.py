"""Colours, mostly from Okabe and Ito's set for colour-blind readers."""

from typing import NamedTuple

from matplotlib.colors import to_hex, to_rgb

from sparring.spec.game import MAX_SIDES

_NAMED = ("#0072b2", "#d55e00", "#8e44ad", "#b8a000", "#00a6a6", "#c2185b", "#6d4c2f", "#5b8c00")


def _paler(colour: str, strength: float) -> str:
    red, green, blue = (1 - strength * (1 - part) for part in to_rgb(colour))
    return to_hex((red, green, blue))


SIDES = tuple(_paler(_NAMED[i % len(_NAMED)], 0.75 ** (i // len(_NAMED))) for i in range(MAX_SIDES))
"""Used for the sides, and for nothing else. After the eighth, the hues return in paler shades."""

ROLES = {
    "obstacle": "#59616b",
    "goal": "#009e73",
    "neutral": "#8b939c",
    "cover": "#009e7338",
    "ink": "#1c2430",
}
INK, MUTED, GRID = ROLES["ink"], "#5f6874", "#e6e8eb"

_OTHERS = ("#332288", "#009e73", "#cc79a7", "#e69f00", "#6b7280", "#56b4e9")
_DASHES = ((), (4.0, 2.0), (1.0, 1.6), (5.0, 1.6, 1.0, 1.6))


class Pen(NamedTuple):
    colour: str
    dashes: tuple[float, ...] = ()
    """Lengths of ink and gap, in line widths."""

    def dashed(self) -> "Pen":
        return Pen(self.colour, self.dashes or (3.0, 2.5))


class Pens(dict[str, Pen]):
    """Gives each name the next pen, so that a player has the same one in every chart."""

    def __missing__(self, name: str) -> Pen:
        return self.setdefault(name, pen(len(self)))


def side_pen(side: int) -> Pen:
    return Pen(SIDES[side])


def pen(index: int) -> Pen:
    """For what is not a side: an opponent, a reward term, a group. Dashes follow the last hue."""
    lap, hue = divmod(index, len(_OTHERS))
    return Pen(_OTHERS[hue], _DASHES[lap % len(_DASHES)])


def heat(score: float) -> str:
    """White for an even score, and towards the colour of the side that leads.

    It stops short of the full colour, so that dark text stays readable on every cell.
    """
    return _paler(SIDES[int(score < 0.5)], 0.62 * abs(2 * score - 1))
