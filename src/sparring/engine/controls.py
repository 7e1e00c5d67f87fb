"""What a game says so that a person can play it, with `sparring play`."""

from collections.abc import Callable, Iterable, Mapping, Set
from dataclasses import dataclass

from sparring.engine.records import Record
from sparring.engine.shapes import Shape


@dataclass(frozen=True)
class Controls:
    """A person takes the first agent of a side. See docs/playing.md."""

    keys: Mapping[str, str]
    """What each key does. A key is space, a small letter, a digit, or arrows for all four."""
    rule: Callable[[Record, int, Set[str], Record, Record], None]
    """`rule(world, me, keys, mask, action)` fills in the action. It is not compiled."""
    steps_per_second: float = 10.0
    side: int = 0
    """The person's side, unless they choose."""
    opponent: str = ""
    """The player to meet, unless they choose. None named means the other side's last bot."""
    draw: Callable[[Record, int], Iterable[Shape]] | None = None
    """`draw(world, side)` replaces the game's own, to hide what that side cannot see."""


def direction(keys: Set[str]) -> tuple[int, int]:
    """Where the arrows that are held point: -1, 0 or 1 on each axis."""
    return ("right" in keys) - ("left" in keys), ("up" in keys) - ("down" in keys)
