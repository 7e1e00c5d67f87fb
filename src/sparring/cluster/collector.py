"""A trainer's worlds on actors, behind the interface of a local collector.

Actors play the next parcel while the learners take in the last, as many steps at once as they want.
So the learners update exactly as often as they would alone, and nothing depends on timing.
"""

import time
from collections.abc import Sequence
from copy import deepcopy
from typing import Any

import numpy as np

from sparring.cluster.hosts import Cluster, Job
from sparring.cluster.segments import Order, Parcel
from sparring.cluster.worker import play
from sparring.cluster.worlds import RemoteWorlds
from sparring.rollout.actor import Actor
from sparring.rollout.collector import Segment
from sparring.spec.schedule import Progress
from sparring.training.trainer import Trainer


class RemoteCollector(RemoteWorlds):
    def __init__(self, cluster: Cluster, trainer: Trainer, key: tuple[int, ...]) -> None:
        super().__init__(cluster, trainer, key)
        self._parcel, self._taken = Parcel({}, []), 0
        self._order: Order | None = None
        self._jobs: list[Job] = []
        self._lags = np.zeros((len(trainer.game.spec.agents), 3))
        """For each agent: steps, and the sum and the largest of their lags."""
        self._waited, self._since = 0.0, time.monotonic()

    def collect(self, actors: Sequence[Actor], steps: int, now: Progress) -> Segment:
        if self._order is None:
            self._order = self._next_order(now)
        self._jobs = self._jobs or self._send(self._order)
        if self._taken == len(self._parcel.ended):
            self._receive()
            self._order = self._next_order(now)
            self._jobs = self._send(self._order)
        own = slice(self._taken, min(self._taken + steps, len(self._parcel.ended)))
        self._taken, versions = own.stop, self._parcel.arrays["step.version"][own.start, 0]
        for learner in self._trainer.learners:
            agents = learner.explorer.viewpoint.agents
            lags, lag = self._lags[agents], learner.version - versions[agents]
            lags[:, 0] += own.stop - own.start
            lags[:, 1] += (own.stop - own.start) * lag.clip(0)  # PSRO can start a learner anew.
            lags[:, 2] = np.maximum(lags[:, 2], lag)
        return self._parcel.segment(own, actors)

    def report(self, sides: list[int]) -> dict[str, Any]:
        figures = super().report(sides)
        agents = np.isin(self._trainer.game.spec.side_of, sides)
        lags, self._lags[agents] = self._lags[agents], 0
        figures["actors"] |= {
            "lag": lags[:, 1].sum() / max(lags[:, 0].sum(), 1),
            "largest_lag": lags[:, 2].max(),
            "waiting": self._waited / (time.monotonic() - self._since),
        }
        return figures

    def _next_order(self, now: Progress) -> Order:
        trainer = self._trainer
        return Order(
            trainer.config.run.policy_lag // 2,
            (now.steps, now.progress),
            [deepcopy(learner.explorer.policy_arrays()) for learner in trainer.learners],
            [learner.version for learner in trainer.learners],
            self._lineups(now),
        )

    def _send(self, order: Order) -> list[Job]:
        shared, posts = self._cluster.share(order), zip(self._posts, self._states, strict=True)
        return [
            Job(host, self._needs(state, order.lineups), play, post, state, shared)
            for host, (post, state) in zip(self._cluster.hosts, posts, strict=True)
        ]

    def _receive(self) -> None:
        started = time.monotonic()
        replies = [job.result() for job in self._jobs]
        if self._parcel.ended:
            self._waited += time.monotonic() - started
        else:  # Actors take seconds to start.
            self._since = time.monotonic()
        self._lost += sum(job.losses for job in self._jobs)
        self._parcel, self._taken = Parcel.beside([parcel for parcel, _ in replies]), 0
        self._keep([state for _, state in replies])

    def state_dict(self) -> dict[str, Any]:
        own = {"segment": self._parcel._asdict(), "taken": self._taken, "order": self._order}
        return super().state_dict() | own | {"lags": self._lags}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        """A run that has moved to a GPU was saved by shards, which have no parcel."""
        super().load_state_dict(state)
        if "segment" in state:
            self._parcel, self._taken = Parcel(**state["segment"]), state["taken"]
            self._order, self._lags = state["order"] and Order(*state["order"]), state["lags"]
