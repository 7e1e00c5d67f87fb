"""The base of a user's own learner, which writes `update` and gets the rest."""

import math
from abc import abstractmethod
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import numpy as np
import torch
from torch import Tensor

from sparring.engine.faults import own_code
from sparring.engine.outside.luck import seeded
from sparring.learners.attributes import restored, stored
from sparring.learners.base import Learner, Task
from sparring.learners.footprint import Footprint, Trained
from sparring.learners.settings import NetworkSettings
from sparring.learners.transitions import Transitions
from sparring.nn.network import to_columns
from sparring.nn.policy_spec import PolicySpec
from sparring.players.policy import Policy
from sparring.rollout.actor import Actor
from sparring.rollout.seats import Exploration
from sparring.rollout.trajectory import Notes, Trajectory
from sparring.spec.errors import DivergedError, UserError
from sparring.spec.schedule import Progress, value_at

WATCHED_ROWS = 256
"""So many rows of a segment's last step go into the running statistics of observations."""


class CustomLearner(Learner):
    """Trains one side's policy, which is a network as the settings describe it.

    Checkpoints hold every attribute that a subclass sets.
    """

    Settings: Any = NetworkSettings
    stochastic = False
    """The outputs are a distribution: logits, and the means of Gaussians. Otherwise the policy
    takes the choice with the highest output, and tanh of the outputs for numbers."""
    q_values = False
    """The outputs are Q-values, which replays and a loaded player's `values` then show."""
    segment = 4
    """The most steps of every world between two calls of `update`."""
    takes_several_sides = False

    def __init__(self, task: Task, settings: Any) -> None:
        super().__init__(task, settings)
        if not self.transfer.is_cpu:
            raise UserError(f"{settings.label} trains on the CPU. Use run.device=cpu.")
        self.settings = settings
        self.policy = Policy(self.spec, self.seats, self._policy_spec(task, settings), self.owners)
        spread = {"log_std": math.log(0.6)} if self.stochastic else {}
        self.policy.network.initialise(self.rng, 0.1, **spread)
        self.weights = self.policy.network.flat.detach().requires_grad_()
        """[network, weight]: all of the policy's, for an optimiser to change in place."""
        self.explorer = Actor(self.policy, task.viewpoint, task.worlds, self.rng, self._exploration)
        self._transitions = Transitions(task)
        self._objects: set[str] = set()
        if self.q_values:
            units = {"mean": np.zeros(1), "scale": np.ones(1)}
            self.policy.extras = {"mixer": np.zeros(0), "independent": True, "value_scale": units}
        self._inherited = {*vars(self), "_inherited"}

    @abstractmethod
    def update(self, trajectory: Trajectory, now: Progress) -> Mapping[str, Any] | None:
        """Learns from a segment. The numbers that it returns go into the metrics."""

    def exploration(self, now: Progress) -> Exploration:
        """How the policy plays in training."""
        return Exploration(samples=self.stochastic)

    def at(self, name: str, now: Progress) -> float:
        """The value of a setting that may be a schedule."""
        return value_at(getattr(self.settings, name), now)

    def outputs(self, observations: Tensor, weights: Tensor | None = None) -> Tensor:
        """[sample, agent, output] from [sample, agent, number], with other `weights` if given."""
        policy = self.policy
        if policy.memory_size:
            raise UserError("`outputs` is for networks without memory. Use policy.network.unroll.")
        seen = policy.normaliser(policy.features(observations.float().permute(1, 2, 0)))
        weights = self.weights if weights is None else weights
        return policy.network([seen, *policy.identity], weights).permute(2, 0, 1)

    def transitions(self, trajectory: Trajectory, now: Progress) -> dict[str, Tensor]:
        """Its own that end in this segment, as [sample, agent, ...]. Call it once for each.

        `observations`, `masks`, `actions`, `reward`, `discount`, `next_observations`, `next_masks`,
        and `valid`, which is false for an agent that has no transition in that sample.
        """
        rewards = self.task.weights.rewards(trajectory.terms, trajectory.clock, now)
        own = self.bounded(self.task.viewpoint.own(rewards), now)
        return self._transitions(trajectory, own, self.at("gamma", now))

    @classmethod
    def footprint(cls, task: Task, settings: Any) -> Footprint:
        """Of the policy alone."""
        cost = task.policy_cost(cls._policy_spec(task, settings))
        return Footprint.of([Trained(cost, task.owners(settings), copies=1)], 0, 0)

    @classmethod
    def build(cls, task: Task, settings: Any) -> Learner:
        with own_code(f"while making the learner {settings.label}"), _seeded(task):
            learner = cls(task, settings)
        if "_inherited" not in vars(learner):
            raise UserError(f"{settings.label} must call super().__init__(task, settings).")
        learner._objects = learner._stateful()
        learner.state_dict()  # Better to fail now than at the first checkpoint.
        return learner

    def start_from(self, policy: Policy, side: int) -> None:
        """A copy that it has made of its first weights, such as a target network, follows them."""
        first = self.weights.detach().clone()
        super().start_from(policy, side)
        for own in self._own().values():
            if isinstance(own, Tensor) and torch.equal(own, first):
                own.detach().copy_(self.weights.detach())

    def steps_wanted(self, now: Progress) -> int:
        return self.segment

    def learn(self, trajectory: Trajectory, notes: Notes, now: Progress) -> None:
        before = self.weights.detach().clone()
        with own_code(f"in the learner {self.settings.label}"), _seeded(self.task):
            figures = self.update(trajectory, now) or {}
            means = {
                k: torch.as_tensor(x).detach().float().mean().item() for k, x in figures.items()
            }
        self.note(**{name: mean for name, mean in means.items() if math.isfinite(mean)})
        for name in sorted(self._stateful() - self._objects):
            raise UserError(
                f"{self.settings.label} must make {name} in __init__, to resume with it."
            )
        if not self.weights.isfinite().all():
            raise DivergedError(f"the weights of {self.settings.label} are not finite")
        self.version += not torch.equal(before, self.weights)
        if self.settings.normalise_observations:
            own, frame = self.task.viewpoint.own, trajectory.before
            some = slice(None, None, self.rows // WATCHED_ROWS | 1)
            seen, acts = (own(x[-1:])[0, some] for x in (frame.observations, frame.acts))
            self.policy.normaliser.update(self.policy.features(to_columns(seen)), to_columns(acts))

    def arrays(self) -> dict[str, Any]:
        own = {"transitions": self._transitions.open, **self.explorer.world_arrays()}
        return self.explorer.policy_arrays() | own

    def state_dict(self) -> dict[str, Any]:
        own = {name: stored(x, f"{self.settings.label}.{name}") for name, x in self._own().items()}
        return {**super().state_dict(), "own": own}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        super().load_state_dict(state)
        for name, saved in state["own"].items():
            setattr(self, name, restored(saved, getattr(self, name, None)))

    def _own(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name not in self._inherited}

    def _stateful(self) -> set[str]:
        return {name for name, value in self._own().items() if hasattr(value, "state_dict")}

    def _exploration(self, now: Progress) -> Exploration:
        with own_code(f"in the learner {self.settings.label}"):
            return self.exploration(now)

    @classmethod
    def _policy_spec(cls, task: Task, settings: NetworkSettings) -> PolicySpec:
        return PolicySpec(
            architecture=settings.architecture,
            features=settings.features,
            stochastic=cls.stochastic,
            identities=task.identities(settings),
        )


@contextmanager
def _seeded(task: Task) -> Iterator[None]:
    """The global generators follow from the run's own, so that it repeats and resumes exactly."""
    seed = int(task.rng.integers(2**31))
    with torch.random.fork_rng(devices=[]), seeded(seed):
        torch.default_generator.manual_seed(seed)
        yield
