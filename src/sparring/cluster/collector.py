"""A trainer's worlds on actors, behind the interface of a local collector.

Actors play the next parcel while the learners take in the last, as many steps at once as they want.
So the learners update exactly as often as they would alone, and nothing depends on timing.
"""

import time
from collections.abc import Sequence
from copy import deepcopy
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np

from sparring.cluster.hosts import Cluster, Job
from sparring.cluster.segments import Order, Parcel
from sparring.cluster.worker import Post, State, play
from sparring.rollout.actor import Actor
from sparring.rollout.collector import Segment
from sparring.rollout.mask_rules import MaskRuleCounts
from sparring.spec.schedule import Progress
from sparring.training.roster import place_of
from sparring.training.trainer import Trainer

LINEUPS_PER_TABLE = 4


class RemoteCollector:
    def __init__(self, cluster: Cluster, trainer: Trainer, key: tuple[int, ...]) -> None:
        self._cluster, self._trainer, count = cluster, trainer, len(cluster.hosts)
        edges = [trainer.config.run.worlds * i // count for i in range(count + 1)]
        self._posts = [Post(key, trainer.config.league, *share) for share in pairwise(edges)]
        self._rule_counts = MaskRuleCounts(trainer.game)
        self._parcel, self._taken = Parcel({}, []), 0
        self._states: list[State | None] = [None] * count
        """Each actor's at the end of `_parcel`, from which another could play `_order` again."""
        self._order: Order | None = None
        self._jobs: list[Job] = []
        self._lags = np.zeros((len(trainer.game.spec.agents), 3))
        """For each agent: steps, and the sum and the largest of their lags."""
        self._lost, self._waited, self._since = 0, 0.0, time.monotonic()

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
        figures: dict[str, Any] = self._rule_counts.figures(sides)
        agents = np.isin(self._trainer.game.spec.side_of, sides)
        lags, self._lags[agents] = self._lags[agents], 0
        figures["actors"] = {
            "lag": lags[:, 1].sum() / max(lags[:, 0].sum(), 1),
            "largest_lag": lags[:, 2].max(),
            "lost": self._lost,
            "waiting": self._waited / (time.monotonic() - self._since),
        }
        return figures

    def _next_order(self, now: Progress) -> Order:
        trainer = self._trainer
        lineups = LINEUPS_PER_TABLE * trainer.config.league.tables
        return Order(
            trainer.config.run.policy_lag // 2,
            (now.steps, now.progress),
            [deepcopy(learner.explorer.policy_arrays()) for learner in trainer.learners],
            [learner.version for learner in trainer.learners],
            [list(trainer.league.draw(now)) for _ in range(lineups)],
        )

    def _send(self, order: Order) -> list[Job]:
        run, shared = self._cluster.runs[0], self._cluster.share(order)
        common = [run.config, run.code, *self._files_of(order.lineups)]
        jobs = []
        for host, post, state in zip(self._cluster.hosts, self._posts, self._states, strict=True):
            seated = (
                [lineup for _, lineup in state["rollout"]["seating"]["lineups"]] if state else []
            )
            jobs.append(Job(host, [*common, *self._files_of(seated)], play, post, state, shared))
        return jobs

    def _files_of(self, lineups: Sequence[Sequence[str]]) -> list[Path]:
        names = {name for lineup in lineups for name in lineup}
        return [place for name in names if (place := place_of(self._cluster.runs[0], name))]

    def _receive(self) -> None:
        started = time.monotonic()
        replies = [job.result() for job in self._jobs]
        if self._parcel.ended:
            self._waited += time.monotonic() - started
        else:  # Actors take seconds to start.
            self._since = time.monotonic()
        self._lost += sum(job.losses for job in self._jobs)
        self._parcel, self._taken = Parcel.beside([parcel for parcel, _ in replies]), 0
        self._states = [state for _, state in replies]
        for _, state in replies:
            self._rule_counts.add(state["rollout"]["guidance"])

    def state_dict(self) -> dict[str, Any]:
        return {
            "segment": self._parcel._asdict(),
            "taken": self._taken,
            "states": self._states,
            "order": self._order,
            "firings": self._rule_counts.state_dict(),
            "lags": self._lags,
            "lost": self._lost,
        }

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self._parcel, self._taken = Parcel(**state["segment"]), state["taken"]
        self._states, self._order = state["states"], state["order"] and Order(*state["order"])
        self._rule_counts.load_state_dict(state["firings"])
        self._lags, self._lost = state["lags"], state["lost"]
