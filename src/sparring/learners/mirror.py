"""Lets one learner play both sides of a symmetric game."""

from collections.abc import Mapping

import numpy as np

from sparring.learners.base import Learner
from sparring.rollout.experience import Experience, Frame
from sparring.spec.schedule import Progress


class Mirror:
    """Shows each world to the learner twice, the second time with the sides swapped.

    The learner then only ever plays the first side, in twice as many worlds.
    """

    def __init__(self, learner: Learner) -> None:
        self._learner = learner
        self.seats = slice(0, len(learner.spec.agents))
        self.reads_states = learner.reads_states

    @property
    def version(self) -> int:
        return self._learner.version

    def act(self, frame: Frame, now: Progress) -> np.ndarray:
        self._before = Frame(*map(_twice, frame))
        actions = self._learner.act(self._before, now)
        return np.concatenate(np.split(actions, 2), axis=1)

    def notes(self) -> dict[str, np.ndarray]:
        """[world, view, ...]."""
        return {name: np.stack(np.split(x, 2), 1) for name, x in self._learner.notes().items()}

    def take_notes(self, frame: Frame, notes: Mapping[str, np.ndarray]) -> None:
        self._before = Frame(*map(_twice, frame))
        rows = {name: np.concatenate([x[:, 0], x[:, 1]]) for name, x in notes.items()}
        self._learner.take_notes(self._before, rows)

    def move_on(self, over: np.ndarray) -> None:
        self._learner.move_on(_twice(over))

    def learn(self, step: Experience, now: Progress) -> None:
        after = Frame(*map(_twice, step.after))
        self._learner.learn(Experience(self._before, after, *map(_twice, step[2:])), now)


def _twice(array: np.ndarray) -> np.ndarray:
    """The second axis, where there is one, runs over agents or sides: its halves change places."""
    if array.ndim == 1:
        return np.concatenate([array, array])
    both, half = np.empty((2, *array.shape), array.dtype), array.shape[1] // 2
    both[0], both[1, :, :half], both[1, :, half:] = array, array[:, half:], array[:, :half]
    return both.reshape(2 * len(array), *array.shape[1:])
