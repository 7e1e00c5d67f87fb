"""The field and the clock.

Rules measure `x` along the lane from its centre, and `y` across it, so that the other side's view
is an exact mirror image. Players see the lane as a diagonal: `to_screen` turns it by 45 degrees.
"""

import math

SECOND = 30
"""In frames."""
MINUTE = 60 * SECOND
FRAMES_PER_DECISION = 6

HALF_LENGTH, HALF_WIDTH = 46_000.0, 9_000.0
TOWER_AT, CRYSTAL_AT, SPRING_AT = 13_100.0, 31_300.0, 45_500.0
PACK_AT, PACK_ASIDE = 15_200.0, -3_500.0
MONSTER_ASIDE = 8_500.0
BUSHES = ((0.0, -6_500.0), (-6_500.0, 6_500.0), (6_500.0, 6_500.0))
BUSH_RADIUS = 2_200.0
NO_BUSH = -1

_DIAGONAL = math.sqrt(0.5)


def facing(side: int) -> float:
    """The sign of x towards a side's enemy."""
    return 1.0 - 2.0 * side


def to_screen(side: int, x: float, y: float) -> tuple[float, float]:
    """A place or a direction as (x, z), for a side that starts at the bottom left."""
    ahead = facing(side) * x
    return (ahead - y) * _DIAGONAL, (ahead + y) * _DIAGONAL


def from_screen(side: int, x: float, z: float) -> tuple[float, float]:
    return facing(side) * (x + z) * _DIAGONAL, (z - x) * _DIAGONAL


def length(x: float, y: float) -> float:
    return math.sqrt(x * x + y * y)


def shortened(x: float, y: float, most: float) -> tuple[float, float]:
    """The same direction, and no longer than `most`."""
    share = most / max(length(x, y), most)
    return x * share, y * share


def bush_at(x: float, y: float) -> int:
    for index in range(len(BUSHES)):
        if (x - BUSHES[index][0]) ** 2 + (y - BUSHES[index][1]) ** 2 <= BUSH_RADIUS**2:
            return index
    return NO_BUSH
