"""An actor that learns from its own worlds, and shares only sums with the others.

A round is PPO's own loop, up to its next update. It runs on a thread that waits whenever it needs
a sum over all shards: the call returns the shard's part, and the next call brings the total.
"""

from collections import deque
from collections.abc import Callable, Sequence
from contextvars import copy_context
from copy import deepcopy
from queue import SimpleQueue
from threading import Thread
from typing import Any, NamedTuple, cast

import numpy as np

from sparring.cluster.hosts import Site
from sparring.cluster.worker import Post, State, Worker, worker_at
from sparring.configuration.schema import Config
from sparring.engine.contract import Game
from sparring.learners.ppo.learner import Ppo
from sparring.learners.ppo.shard import Shard, Sums
from sparring.learners.state import fill
from sparring.rollout.rewards import RewardWeights
from sparring.spec.schedule import Progress
from sparring.training.behaviour_stats import BehaviourStats
from sparring.training.episode_stats import Ended
from sparring.training.trainer import Find, learn_from


class Round(NamedTuple):
    """What every actor is told."""

    most: int
    now: Progress
    lineups: list[list[str]]
    learners: list[dict[str, Any]]
    """Their `shared_arrays`."""
    versions: list[int]


class Records(NamedTuple):
    """The trainer's statistics of one actor's worlds. They go out with a round, and come back."""

    running: np.ndarray
    behaviour: dict[str, np.ndarray] | None
    """Only the first actor's worlds are watched."""


class Outcome(NamedTuple):
    steps: int
    ended: list[Ended]
    records: Records
    state: State
    learners: list[dict[str, Any]]
    """Only the first actor sends them, since all have the same: arrays, notes and version."""


def begin(
    site: Site,
    post: Post,
    state: State | None,
    order: Round,
    records: Records,
    totals: Sequence[Sums],
) -> Sums | Outcome:
    """An actor that takes over in the middle of a round is given the `totals` so far."""
    worker = worker_at(site, post, state, GradientWorker)
    site.kept["shard"] = worker.shard
    return worker.shard.start(lambda: worker.train(order, deepcopy(records)), deepcopy(totals))


def go_on(site: Site, total: Sums) -> Sums | Outcome:
    return site.kept["shard"].go_on(deepcopy(total))  # Ray's arrays are read-only.


class WorkerShard(Shard):
    is_whole = False

    def start(self, work: Callable[[], Outcome], totals: Sequence[Sums]) -> Sums | Outcome:
        self._known, self._totals = deque(totals), SimpleQueue[Sums]()
        self._replies = replies = SimpleQueue[Sums | Outcome | BaseException]()

        def run() -> None:
            try:
                replies.put(work())
            except BaseException as error:
                replies.put(error)

        Thread(target=copy_context().run, args=[run], daemon=True).start()
        return self._reply()

    def go_on(self, total: Sums) -> Sums | Outcome:
        self._totals.put(total)
        return self._reply()

    def summed(self, own: Sums) -> Sums:
        if self._known:
            return self._known.popleft()
        self._replies.put(own)
        return self._totals.get()

    def _reply(self) -> Sums | Outcome:
        if isinstance(reply := self._replies.get(), BaseException):
            raise reply
        return reply


class GradientWorker(Worker):
    def __init__(self, game: Game, config: Config, find: Find, post: Post) -> None:
        super().__init__(game, config, find, post)
        self.shard, self._ppos = WorkerShard(config.run.worlds), cast(list[Ppo], self._learners)
        for learner in self._ppos:
            learner.shard = self.shard
        self._rewards = RewardWeights(game.spec, config.reward)
        self._behaviour = BehaviourStats(game.spec, post.last - post.first)

    def train(self, order: Round, records: Records) -> Outcome:
        learners, self._lineups = self._ppos, order.lineups
        for learner, arrays, version in zip(learners, order.learners, order.versions, strict=True):
            fill(learner.shared_arrays(), arrays)
            if version != learner.version:  # PSRO has started it anew.
                learner.reopen_batch(None)
            learner.version = version
        behaviour = self._behaviour if records.behaviour else None
        if records.behaviour:
            self._behaviour.load_state_dict(records.behaviour)
        self._collector.mask_schedule.counts.clear()

        kept, ended = (self._rewards, records.running, behaviour), list[Ended]()
        left = steps = min(order.most, *(one.steps_wanted(order.now) for one in learners))
        while left:
            played, episodes = learn_from(self._collector, learners, left, order.now, *kept)
            left, ended = left - played, ended + episodes

        learned = [
            {"arrays": one.shared_arrays(), "notes": one.hand_over_notes(), "version": one.version}
            for one in learners
        ]
        records = Records(records.running, behaviour.state_dict() if behaviour else None)
        is_first = self.post.first == 0
        return Outcome(steps, ended, records, self.state_dict(), learned if is_first else [])

    def state_dict(self) -> State:
        batches = [one.open_batch() | {"version": one.version} for one in self._ppos]
        return super().state_dict() | {"batches": batches}

    def load_state_dict(self, state: State) -> None:
        """A state without batches is a `RolloutWorker`'s."""
        super().load_state_dict(state)
        for learner, batch in zip(self._ppos, state.get("batches", ()), strict=False):
            learner.reopen_batch(batch)
            learner.version = batch["version"]
