"""AlphaZero's actor, which searches for each move and notes what it found."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from sparring.engine.batch import Batch
from sparring.learners.alphazero.settings import AlphaZeroSettings
from sparring.learners.base import Task
from sparring.nn.normaliser import Normaliser
from sparring.players.policy import Policy
from sparring.players.search.searcher import Guide, Searcher
from sparring.rollout.actor import Actor
from sparring.rollout.seats import Exploration, Seat
from sparring.rollout.trajectory import Notes, Trajectory
from sparring.spec.layout import layout_of
from sparring.spec.schedule import Progress, value_at


class SearchActor(Actor):
    def __init__(
        self,
        task: Task,
        policy: Policy,
        settings: AlphaZeroSettings,
        guides: Callable[[], Mapping[int, Guide]],
    ) -> None:
        def exploration(now: Progress) -> Exploration:
            self._now = now
            return Exploration(epsilon=value_at(settings.epsilon, now))

        super().__init__(policy, task.viewpoint, task.worlds, task.rng, exploration)
        self._task, self._settings, self._guides, self._now = task, settings, guides, Progress()
        self.value_scale = Normaliser(policy.size, 1)
        layout = layout_of(task.spec)
        self._ends = np.cumsum([layout.action_width, layout.output_width, len(task.spec.sides)])
        self.noted_width = int(self._ends[-1]) + 1
        self._searcher: Searcher | None = None

    def seat(self, batch: Batch, side: int, memory: np.ndarray, noted: np.ndarray) -> Seat:
        return _SearchSeat(batch, side, self, noted)

    def searcher(self, batch: Batch) -> Searcher:
        """It maximises the rewards as they are weighted now."""
        settings, spec = self._settings, batch.spec
        if self._searcher is None:
            self._searcher = Searcher(batch.game, settings.simulations, self._guides(), 1.0)
        searcher, sizes = self._searcher, [[len(spec.sides[s].agents)] for s in spec.side_of]
        searcher.weights[...] = self._task.weights.at(self._now, np.zeros(1)) / sizes
        gamma, temperature = (
            value_at(x, self._now) for x in (settings.gamma, settings.temperature)
        )
        searcher.style = searcher.style._replace(discount=gamma, temperature=max(temperature, 1e-3))
        return searcher

    def annotate(
        self, trajectory: Trajectory, first: np.ndarray, noted: np.ndarray, memory: np.ndarray
    ) -> Notes:
        """`values` has the agent's side first. `strayed` says that its move was a random one."""
        names = ("actions", "policy", "values", "strayed")
        return dict(zip(names, np.split(noted, self._ends, axis=-1), strict=True))

    def policy_arrays(self) -> dict[str, Any]:
        return super().policy_arrays() | {"value_scale": self.value_scale.state_dict()}


class _SearchSeat(Seat):
    def __init__(self, batch: Batch, side: int, actor: SearchActor, noted: np.ndarray) -> None:
        super().__init__(batch, side)
        members, trained = batch.spec.members(side), actor.policy.members
        first = members.start - trained.start if actor.viewpoint.views == 1 else 0
        self._actor, self._noted = actor, noted[:, first : first + members.stop - members.start]
        self._epsilon = 0.0

    def explore(self, exploration: Exploration) -> None:
        self._epsilon = exploration.epsilon

    def act(self, rows: np.ndarray) -> None:
        batch, own = self.batch, self.batch.spec.members(self.side)
        self._noted[...] = 0
        if not len(rows := rows[batch.acts[rows, own].any(1)]):
            return
        moment = (int(x.sum()) % 2**63 for x in (batch.seeds, batch.episodes, batch.steps))
        rng = np.random.default_rng([*moment, self.side])
        found = self._actor.searcher(batch)(batch, rows, rng.integers(2**63, size=len(rows)))
        chosen = found.actions[:, own]
        strays = (rng.random(chosen.shape[:2]) < self._epsilon) & batch.acts[rows, own]
        random = batch.layout.random_actions(own, batch.masks[rows, own], rng)
        batch.actions[rows, own] = np.where(strays[..., None], random, chosen)
        values = np.roll(found.values, -self.side, axis=1)[:, None].repeat(chosen.shape[1], 1)
        parts = [chosen, found.policies[:, own], values, strays[..., None]]
        self._noted[rows] = np.concatenate(parts, axis=2)
