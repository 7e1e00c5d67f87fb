"""The pace of updates, for the learners that draw their batches from a replay buffer."""

import math
from abc import abstractmethod
from typing import Any

import numpy as np

from sparring.learners.base import Learner, Task
from sparring.learners.replay import Replay
from sparring.rollout.trajectory import Notes, Trajectory
from sparring.spec.schedule import Progress, value_at

UPDATES_PER_SEGMENT = 8
"""The policy that acts is at most this many updates old, which is far younger than the replay."""


class OffPolicyLearner(Learner):
    """Its settings have `warmup_steps`, `update_every` and `batch_size`."""

    def __init__(self, task: Task, settings: Any) -> None:
        super().__init__(task, settings)
        self._pace = settings
        self.updates_owed = np.zeros(())

    @property
    @abstractmethod
    def ring(self) -> Replay:
        """The rows that it can draw from."""

    @abstractmethod
    def remember(self, trajectory: Trajectory, notes: Notes, now: Progress) -> int:
        """Stores what was played, as it sees that. Returns how many samples it adds."""

    @abstractmethod
    def samples_per_draw(self) -> float:
        """How many samples one of a batch's draws gives on average, or 0 while there are none."""

    @abstractmethod
    def draw_and_update(self, updates: int, draws: int, now: Progress) -> float:
        """So many times, on a batch of so many draws. Returns how many samples it consumed."""

    def steps_wanted(self, now: Progress) -> int:
        """A segment is wholly within the warm-up, or wholly after it."""
        pace, worlds = self._pace, self.task.worlds
        if now.steps < pace.warmup_steps:
            return math.ceil((pace.warmup_steps - now.steps) / worlds)
        if value_at(pace.sample_reuse, now) or not self.samples_per_draw():
            return 1
        return max(math.floor(UPDATES_PER_SEGMENT * value_at(pace.update_every, now) / worlds), 1)

    def learn(self, trajectory: Trajectory, notes: Notes, now: Progress) -> None:
        pace = self._pace
        produced = self.remember(trajectory.map(self.task.viewpoint.everyone), notes, now)
        if now.steps < pace.warmup_steps or not self.samples_per_draw():
            return
        self.count_samples(produced=produced)
        draws = round(value_at(pace.batch_size, now))
        if reuse := value_at(pace.sample_reuse, now):
            self.updates_owed += reuse * produced / (draws * self.samples_per_draw())
        else:
            self.updates_owed += trajectory.over.size / value_at(pace.update_every, now)
        if updates := math.floor(self.updates_owed):
            self.updates_owed -= updates
            self.count_samples(consumed=self.draw_and_update(updates, draws, now))
            self.transfer.pull()
        # The updates since the middle row was made, at the run's mean pace.
        self.note(policy_lag=len(self.ring) / 2 * self.version / self.ring.written)
