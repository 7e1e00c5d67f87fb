"""What a learner receives. Arrays are [step, world, agent, ...], and no one else writes to them."""

from collections.abc import Callable, Mapping
from typing import NamedTuple

import numpy as np

from sparring.engine.batch import Batch
from sparring.spec.discounting import durations
from sparring.spec.game import GameSpec

Notes = dict[str, np.ndarray]
"""What an actor tells its learner of each decision, as [step, row, own agent, ...]."""


class Frame(NamedTuple):
    """The worlds at one moment of each step."""

    observations: np.ndarray
    masks: np.ndarray
    alive: np.ndarray
    acts: np.ndarray
    timed_out: np.ndarray
    """The agent's own episode has been truncated, while the game goes on."""
    states: np.ndarray
    """[step, world, side, number]. It has no sides where the state is just all the observations."""
    free_masks: np.ndarray
    """The masks before any mask rule. They are empty in a game that has no such rules."""

    @property
    def present(self) -> np.ndarray:
        """Who is in the game, whether it acts or waits."""
        return self.alive & ~self.timed_out

    @staticmethod
    def of(batch: Batch, with_states: bool, free_masks: np.ndarray | None = None) -> "Frame":
        """The batch's own arrays, which have no axis of steps."""
        states = batch.own_states[:, : None if with_states else 0]
        free = batch.masks[:, :, :0] if free_masks is None else free_masks
        flags = (batch.alive, batch.acts, batch.timed_out)
        return Frame(batch.observations, batch.masks, *flags, states, free)


class Trajectory(NamedTuple):
    before: Frame
    after: Frame
    """The last real frame where an episode ended, not the next episode's first."""
    actions: np.ndarray
    live: np.ndarray
    """The agent was played by its learner, not by a snapshot or a script."""
    next_actions: np.ndarray
    """What each agent that is not live does in `after`, at a time limit too."""
    terms: np.ndarray
    terminated: np.ndarray
    """The game has finished. Death is no ending: the dead may still be paid, and may return."""
    truncated: np.ndarray
    """The agent's episode was cut short, so the value of `after` still counts."""
    duration: np.ndarray
    """How much of a round the step took, for the agent's side. See `spec.discounting`."""
    over: np.ndarray
    """[step, world]: the episode has ended, one way or the other."""
    steps: np.ndarray
    """[step, world]: those of the episode so far, with this one."""
    clock: np.ndarray
    """[step, world]: the game's own time."""

    @staticmethod
    def of(
        spec: GameSpec, before: Frame, after: Frame, seen: Mapping[str, np.ndarray]
    ) -> "Trajectory":
        """Settles endings, time limits and waiting. `seen` has `finished` and the plain fields."""
        finished, over = (for_agents(seen[name], len(spec.agents)) for name in ("finished", "over"))
        present, due = after.alive & ~before.timed_out, after.acts | after.timed_out
        return Trajectory(
            before=before,
            after=after,
            terminated=finished,
            truncated=(after.timed_out | over) & ~finished & ~before.timed_out,
            duration=durations(spec, present, due),
            **{name: seen[name] for name in _PLAIN},
        )

    @property
    def acts_next(self) -> np.ndarray:
        """Who acts in `after`, or would have if its own time had not just run out."""
        return self.after.acts | (self.after.timed_out & self.after.alive & self.truncated)

    def map(self, change: Callable[[np.ndarray], np.ndarray]) -> "Trajectory":
        """With every array changed."""
        before, after = (Frame(*map(change, frame)) for frame in self[:2])
        return Trajectory(before, after, *map(change, self[2:]))


_PLAIN = ("actions", "live", "next_actions", "terms", "over", "steps", "clock")


def for_agents(array: np.ndarray, agents: int) -> np.ndarray:
    """With a last axis, along which each number repeats."""
    return np.stack([array] * agents, axis=-1)


class Viewpoint(NamedTuple):
    """The agents of one learner. If it plays all sides of a symmetric game, it has a view of each.

    It then sees each world as so many rows, and is the first side in all of them. The first rows
    show the worlds as they are, and the next with the second side first, and so on.
    """

    seats: slice
    views: int = 1

    @property
    def agents(self) -> slice:
        """Those of the game that it plays."""
        return self.seats if self.views == 1 else slice(None)

    def own(self, array: np.ndarray) -> np.ndarray:
        """[step, row, own agent, ...], from an array over all agents."""
        if self.views == 1:
            return array[:, :, self.seats]
        each = self.seats.stop
        sides = (array[:, :, view * each : (view + 1) * each] for view in range(self.views))
        return np.concatenate([*sides], axis=1)

    def everyone(self, array: np.ndarray) -> np.ndarray:
        """[step, row, ...]. A third axis runs over all agents or sides."""
        if self.views == 1:
            return array
        if array.ndim == 2:
            return np.tile(array, (1, self.views))
        each = array.shape[2] // self.views
        others = (np.roll(array, -view * each, axis=2) for view in range(1, self.views))
        return np.concatenate([array, *others], axis=1)
