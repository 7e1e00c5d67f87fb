"""What a game says so that a person can play it, with `sparring play`."""

from collections.abc import Callable, Iterable, Mapping, Set
from dataclasses import dataclass, field

from sparring.engine.records import Record
from sparring.engine.shapes import Shape
from sparring.spec.errors import GameError

Words = Callable[[Record, int], str]


@dataclass(frozen=True)
class Controls:
    """A person takes the first agent of a side. None of these functions is compiled."""

    keys: Mapping[str, str] = field(default_factory=dict)
    """What each key does. A key is space, a small letter, a digit, or arrows for all four."""
    rule: Callable[[Record, int, Set[str], Record, Record], None] | None = None
    """`rule(world, me, keys, mask, action)` fills in the action."""
    steps_per_second: float = 10.0
    side: int = 0
    """The person's side, unless they choose."""
    opponent: str = ""
    """The player to meet, unless they choose. None named means the other side's last bot."""
    draw: Callable[[Record, int], Iterable[Shape]] | None = None
    """`draw(world, side)` replaces the game's own, to hide what that side cannot see."""
    click: Callable[[Record, int, float, float, Record], None] | None = None
    """`click(world, me, x, y, action)` fills in the action from a point of the game's frame."""
    goal: Words | None = None
    """`goal(world, side)` says how that side wins. The default is the game's `about`."""
    status: Words | None = None
    """`status(world, side)` says what the picture does not, at each step."""
    reason: Words | None = None
    """`reason(world, side)` says why a game ended as it did."""
    legend: Mapping[str, str] = field(default_factory=dict)
    """What each mark in the picture means."""

    def __post_init__(self) -> None:
        if not (self.rule or self.click):
            raise GameError("Controls need a rule for their keys, or a click.")


def direction(keys: Set[str]) -> tuple[int, int]:
    """Where the arrows that are held point: -1, 0 or 1 on each axis."""
    return ("right" in keys) - ("left" in keys), ("up" in keys) - ("down" in keys)
