"""How much a run has trained, how much it may, and what falls due on the way."""

import math
from dataclasses import dataclass, field

from sparring.spec.errors import UserError
from sparring.spec.schedule import Progress

SEGMENTS = 100
"""A budget has at least this many, if it has that many steps of all worlds."""


@dataclass
class Budget:
    first_steps: int
    first_seconds: float
    """If not 0, the first budget was this much time rather than `first_steps`."""
    steps: int = 0
    seconds: float = 0.0
    step_limit: int = 0
    seconds_limit: float = 0.0
    passed: dict[str, int] = field(default_factory=dict)
    is_stopped = False
    """The user has ended training early. That is not stored, so a resume spends the rest."""

    @classmethod
    def of(cls, steps: int, minutes: float) -> "Budget":
        seconds = 60 * minutes
        return cls(steps, seconds, step_limit=0 if seconds else steps, seconds_limit=seconds)

    @property
    def now(self) -> Progress:
        timed = self.first_seconds > 0
        spent = self.seconds / self.first_seconds if timed else self.steps / self.first_steps
        return Progress(self.steps, spent)

    @property
    def share(self) -> float:
        """How much of the whole budget is spent, extensions included."""
        if self.steps < self.step_limit:
            return self.steps / self.step_limit
        return self.seconds / self.seconds_limit if self.seconds < self.seconds_limit else 1.0

    @property
    def is_spent(self) -> bool:
        return self.is_stopped or (
            self.steps >= self.step_limit and self.seconds >= self.seconds_limit
        )

    @property
    def seconds_left(self) -> float:
        pace = self.seconds / max(self.steps, 1)
        return max((self.step_limit - self.steps) * pace, self.seconds_limit - self.seconds, 0.0)

    def longest_segment(self, worlds: int) -> int:
        """In steps of all worlds. It stops at the end, and holds up no hook for long."""
        longest = max(self.first_steps // (SEGMENTS * worlds), 1)
        left = math.ceil((self.step_limit - self.steps) / worlds)
        return min(longest, left) if left > 0 else longest

    def extend(self, steps: int, minutes: float) -> None:
        if (steps and self.seconds < self.seconds_limit) or (
            minutes and self.steps < self.step_limit
        ):
            flag = "--minutes" if steps else "--steps"
            raise UserError(
                f"This run's budget is not spent yet. Finish it, or add to it with {flag}."
            )
        if steps:
            self.step_limit = max(self.step_limit, self.steps) + steps
        if minutes:
            self.seconds_limit = max(self.seconds_limit, self.seconds) + 60 * minutes

    def set_to(self, steps: int, minutes: float) -> None:
        """To that much in all: `minutes`, or `steps` if that is 0."""
        new, used, limit = (
            (60 * minutes, self.seconds, self.seconds_limit)
            if minutes
            else (steps, self.steps, self.step_limit)
        )
        if new <= used and not (self.is_spent and 0 < limit <= new):
            spent = f"{used / 60:,.2f} minutes" if minutes else f"{used:,} steps"
            raise UserError(f"The budget must be more than the {spent} that the run has trained.")
        self.step_limit, self.seconds_limit = (0, new) if minutes else (steps, 0.0)

    def is_due(self, what: str, count: float) -> bool:
        """True once each time that `count`, which grows with the run, passes a whole number."""
        reached = math.floor(count + 1e-9)
        due = reached > self.passed.get(what, 0)
        self.passed[what] = reached
        return due
