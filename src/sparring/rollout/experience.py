"""What a learner receives from a batch of worlds. Arrays are [world, agent, ...] and are copies."""

from typing import NamedTuple

import numpy as np

from sparring.engine.batch import Batch


class Frame(NamedTuple):
    """The worlds at one moment."""

    observations: np.ndarray
    masks: np.ndarray
    alive: np.ndarray
    acts: np.ndarray
    timed_out: np.ndarray
    """The agent's own episode has been truncated, while the game goes on."""
    states: np.ndarray
    """[world, side, number]. It has no sides where the state is just all the observations."""
    free_masks: np.ndarray = np.zeros((0, 0, 0), bool)
    """The masks before any mask rule. They are empty in a game that has no such rules."""

    @property
    def present(self) -> np.ndarray:
        """Who is in the game, whether it acts or waits."""
        return self.alive & ~self.timed_out

    @staticmethod
    def of(batch: Batch, with_states: bool = True, free_masks: np.ndarray | None = None) -> "Frame":
        flags = (batch.alive, batch.acts, batch.timed_out)
        arrays = (
            batch.observations,
            batch.masks,
            *flags,
            batch.own_states[:, : None if with_states else 0],
        )
        free = batch.masks[:, :, :0] if free_masks is None else free_masks
        return Frame(*(array.copy() for array in (*arrays, free)))


class Experience(NamedTuple):
    """One step of every world."""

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
    """[world]: the episode has ended, one way or the other."""
    steps: np.ndarray
    """[world]: those of the episode so far, with this one."""
    clock: np.ndarray
    """[world]: the game's own time."""
    version: np.ndarray
    """How many updates the policy that acted had had."""

    @property
    def acts_next(self) -> np.ndarray:
        """Who acts in `after`, or would have if its own time had not just run out."""
        return self.after.acts | (self.after.timed_out & self.after.alive & self.truncated)
