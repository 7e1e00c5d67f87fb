"""PPO's value of an agent that is dead, or has not arrived yet."""

from collections.abc import Mapping

import numpy as np

from sparring.spec.game import GameSpec

Columns = Mapping[str, np.ndarray]
"""Arrays of [step, world, agent, 1]."""

RATE = 0.3
"""How far an entry moves in a batch. Were it to learn faster than the critic, then early in a game
of positive rewards death would look better than life."""
ENTRIES = 128


class AbsentValues:
    """The mean value of the present agents who earn the same, plus a correction from a table.

    An absent agent sees zeros. A critic on those could not tell how the game stands or how long it
    has left, and would confuse them with a living agent's observations that lie near zero. For an
    agent that earns nothing once it has left, the value stays exactly 0.
    """

    def __init__(self, spec: GameSpec, seats: slice) -> None:
        sides = np.array(spec.side_of[seats])
        shared = all(term.shared for term in spec.terms)
        self._earn_alike = (np.equal.outer(sides, sides) & shared).astype(np.float32)
        np.fill_diagonal(self._earn_alike, 0)
        self.table = np.zeros((ENTRIES, len(sides)), np.float32)
        """By the steps of the episode so far, and by agent."""

    def filled_in(self, batch: Columns) -> dict[str, np.ndarray]:
        """The batch's `value` and `end_value`, with those of absent agents replaced."""
        live, before = batch["live"], batch["steps"] - 1
        # No step starts at a time limit, so that moment has no entry of its own.
        after = batch["steps"] - batch["truncated"]
        return {
            "value": self._filled(batch["value"], live, batch["absent"], before),
            "end_value": self._filled(batch["end_value"], live, batch["absent_next"], after),
        }

    def errors(self, batch: Columns, advantage: np.ndarray, is_whole: bool) -> np.ndarray:
        """What `fit` takes: five sums for each entry. Those of a batch's parts add up."""
        if not (absent := batch["absent"]).any() and is_whole:
            return np.zeros((5, *self.table.shape))
        places = _entry(batch["steps"] - 1) * self.table.shape[1]
        places = places + np.arange(self.table.shape[1])[:, None]
        theirs, exist = self._of_teammates(advantage, batch["live"] & ~absent)
        parts = (
            (absent, absent),
            (advantage, absent),
            (exist, absent),
            (exist, exist),
            (theirs, exist),
        )
        sums = [np.bincount(places[kept], x[kept], self.table.size) for x, kept in parts]
        return np.reshape(sums, (5, *self.table.shape))

    def fit(self, errors: np.ndarray) -> None:
        """Moves each entry towards the returns that followed it.

        The teammates' mean error is left out. Their critics mend that, and it would count twice.
        """
        absences, own, with_teammates, teams, theirs = errors
        self.table += RATE * (own - with_teammates * theirs / (teams + 1)) / (absences + 1)

    def _filled(
        self, value: np.ndarray, live: np.ndarray, absent: np.ndarray, steps: np.ndarray
    ) -> np.ndarray:
        if not absent.any():
            return value
        where, filled = np.nonzero(absent), value.copy()
        borrowed = self._of_teammates(value, live & ~absent)[0][where]
        filled[where] = borrowed + self.table[_entry(steps[where]), where[2]]
        return filled

    def _of_teammates(self, x: np.ndarray, present: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The mean over the other present agents who earn the same, and whether there are any."""
        total, count = ((y[..., 0] @ self._earn_alike)[..., None] for y in (x * present, present))
        return total / count.clip(1), count > 0


def _entry(steps: np.ndarray) -> np.ndarray:
    """Early steps have one each, and later ones share it with those within an eighth of them."""
    return np.minimum(8 * np.log1p(steps), ENTRIES - 1).astype(int)
