"""The AlphaZero learner."""

from typing import Any

import numpy as np
import torch
from torch import Tensor

from sparring.learners.alphazero import losses
from sparring.learners.alphazero.actor import SearchActor
from sparring.learners.alphazero.fused_update import FusedUpdate
from sparring.learners.alphazero.settings import AlphaZeroSettings
from sparring.learners.base import Learner, Task, masked_mean
from sparring.learners.footprint import Footprint, Trained, largest
from sparring.learners.mirrors import Reflection
from sparring.learners.replay import replay_bytes, replay_on
from sparring.learners.soap import COPIES, Soap
from sparring.nn.devices import together
from sparring.nn.policy_spec import PolicySpec
from sparring.players.critic import value_units
from sparring.players.policy import Policy
from sparring.players.search.searcher import Guide, require_guiding
from sparring.rollout.trajectory import Notes, Trajectory
from sparring.spec.layout import layout_of
from sparring.spec.schedule import Progress, value_at

Columns = dict[str, np.ndarray]


class AlphaZero(Learner):
    """Fits a network to the policies and the values that a search finds with its help."""

    settings: AlphaZeroSettings
    explorer: SearchActor

    def __init__(self, task: Task, settings: AlphaZeroSettings) -> None:
        super().__init__(task, settings)
        self.settings = settings
        self.policy = Policy(self.spec, self.seats, _policy_spec(task, settings), self.owners)
        self.policy.network.initialise(self.rng, 0.01)
        require_guiding(self.policy)
        self._trained = self._policy_to_train()
        self._optimiser = Soap(self._trained.network, "alphazero", self.names, self.transfer)
        self.explorer = SearchActor(task, self.policy, settings, self._guides)
        self.replay = replay_on(self.transfer.device, settings.replay_size, _shapes(task))
        self.fused = None
        """Set it to None for the plain path."""
        if self.transfer.is_cpu and self.policy.network.fused:
            self.fused = FusedUpdate(self.policy, self.explorer.value_scale, self.replay)
        mirrors = self.spec.mirrors if settings.mirrors else ()
        self._reflections = [Reflection(self.spec, mirror) for mirror in mirrors]
        self._steps: list[Columns] = []
        """Those whose value targets are still open."""
        self._owed = np.zeros(1)
        """Samples that are yet to be consumed."""

    @staticmethod
    def footprint(task: Task, settings: AlphaZeroSettings) -> Footprint:
        stack = Trained(
            task.policy_cost(_policy_spec(task, settings)), task.owners(settings), COPIES
        )
        stored = replay_bytes(settings.replay_size, _shapes(task), task.device)
        return Footprint.of([stack], largest(settings.batch_size), stored)

    def _guides(self) -> dict[int, Guide]:
        """A side that no such learner plays is expected to play like this one, if it can."""
        guides = {}
        for side in range(len(self.spec.sides)):
            peer = self.task.peers.get(side)
            if isinstance(peer, AlphaZero) and side in peer.task.sides:
                guides[side] = peer._guide(side)
            elif self.spec.symmetric:
                guides[side] = self._guide(self.task.sides[0])
        return guides

    def _guide(self, side: int) -> Guide:
        own, values = self.places(side), self.explorer.value_scale
        return Guide(self.policy, own, *(x.numpy()[own, 0, 0] for x in (values.mean, values.scale)))

    def critic_of(self, agents: slice) -> dict[str, Any]:
        values = self.explorer.value_scale
        return value_units(values.mean[agents], values.scale[agents])

    def steps_wanted(self, now: Progress) -> int:
        return 1

    def learn(self, trajectory: Trajectory, notes: Notes, now: Progress) -> None:
        view, spec, before = self.task.viewpoint, self.spec, trajectory.before
        rewards = self.task.weights.rewards(trajectory.terms, trajectory.clock, now)
        by_side = [rewards[:, :, spec.members(side)].mean(2) for side in range(len(spec.sides))]
        step = {
            "observations": view.own(before.observations),
            "masks": view.own(before.masks),
            "decided": view.own(before.acts & trajectory.live),
            "reward": np.stack(by_side, 2),
            "over": trajectory.over,
        }
        self._steps.append(step | notes)
        if len(self._steps) < self.settings.horizon:
            return
        steps, self._steps = self._steps, []
        self._store({name: np.concatenate([one[name] for one in steps]) for name in steps[0]}, now)
        size = round(value_at(self.settings.batch_size, now))
        while self._owed[0] >= size:
            self._owed -= size
            self._fit(self.rng.integers(len(self.replay), size=size), now)
        self.transfer.pull()

    def _store(self, steps: Columns, now: Progress) -> None:
        steps["values"] = self._targets(steps, now)
        kept = steps["decided"].any(2)
        rows = {name: steps[name][kept] for name in _shapes(self.task)}
        self.count_samples(produced=len(rows["decided"]))
        self._owed += len(rows["decided"]) * value_at(self.settings.sample_reuse, now)
        copies = [rows]
        if self._reflections:
            mirror = self._reflections[self.rng.integers(len(self._reflections))]
            seen = [agent.observation for agent in self.spec.agents[self.seats]]
            copies.append(
                rows
                | {"observations": mirror.views(rows["observations"], seen)}
                | {"masks": mirror.masks(rows["masks"]), "policy": mirror.outputs(rows["policy"])}
                | {"actions": mirror.actions(rows["actions"])}
            )
        for copy in copies:
            self.replay.add_rows(self.replay.as_rows(copy))
            if self.settings.normalise_observations:
                self.policy.normaliser.add_rows(copy["observations"], copy["decided"])
        self.explorer.value_scale.add_rows(rows["values"][..., :1], rows["decided"])

    def _targets(self, steps: Columns, now: Progress) -> np.ndarray:
        """[step, row, agent, side], with the agent's own side first, as in the notes."""
        task, decided, (length, worlds) = self.task, steps["decided"], steps["over"].shape
        sides = np.add.outer(np.arange(task.views), self.spec.side_of[self.seats])
        shape = (length, task.views, worlds, self.size)
        searched, found = decided.reshape(shape), steps["values"].reshape(*shape, -1)
        total = np.zeros_like(steps["reward"])
        for (view, agent), side in np.ndenumerate(sides):
            total += np.roll(found[:, view, :, agent], side, -1) * searched[:, view, :, agent, None]
        count, strayed = searched.sum((1, 3)), steps["strayed"].reshape(shape).any((1, 3))
        value, settings = total / count.clip(1)[..., None], self.settings
        gamma, td_lambda = value_at(settings.gamma, now), value_at(settings.td_lambda, now)
        returns = losses.lambda_returns(
            steps["reward"], value, steps["over"], count > 0, np.invert(strayed), gamma, td_lambda
        )
        for (view, agent), side in np.ndenumerate(sides):
            found[:, view, :, agent] = np.roll(returns, -side, -1)
        return found.reshape(steps["values"].shape)

    def _fit(self, places: np.ndarray, now: Progress) -> None:
        """One update, on those rows of the replay buffer."""
        settings = self.settings
        rate, max_norm, value_weight = (
            value_at(x, now)
            for x in (settings.learning_rate, settings.max_gradient_norm, settings.value_weight)
        )
        if self.fused is None:
            loss = self._loss(self.replay.gather(places), value_weight)
            self.note(policy_gradient=self._optimiser.step(loss, rate, max_norm))
        else:
            parts, figures = self.fused.gradient(places, value_weight)
            self.note(**figures, policy_gradient=self._optimiser.descend_by(parts, rate, max_norm))
        self.version += 1
        self.count_samples(consumed=len(places))
        self.note(learning_rate=rate)

    def _loss(self, sample: dict[str, Tensor], value_weight: float) -> Tensor:
        policy, decided = self._trained, sample["decided"]
        seen = policy.normaliser(sample["observations"])
        outputs = policy.network([seen, *policy.identity], self._optimiser.leaf)
        heads = policy.heads.legal_logits(outputs, sample["masks"].bool(), sample["actions"])
        by_head = [losses.cross_entropy(x, sample["policy"][:, slot.output]) for slot, x in heads]
        units = self.explorer.value_scale
        mean, scale = together(decided.device, units.mean, units.scale)
        target = ((sample["values"] - mean) * scale).roll(-1, 1)
        error = (outputs[:, -target.shape[1] :] - target).square().mean(1)
        policy_loss, value_loss = (
            masked_mean(x, decided) for x in (torch.stack(by_head).sum(0), error)
        )
        self.note(search_loss=policy_loss, value_loss=value_loss)
        self.note(value=masked_mean(sample["values"][:, 0], decided))
        return policy_loss + value_weight * value_loss

    def arrays(self) -> dict[str, Any]:
        own = {"actor": self._optimiser.arrays(), "owed": self._owed}
        return self.explorer.policy_arrays() | self.explorer.world_arrays() | own

    def state_dict(self) -> dict[str, Any]:
        return {**super().state_dict(), "replay": self.replay.state_dict(), "steps": self._steps}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        super().load_state_dict(state)
        self.replay.load_state_dict(state["replay"])
        self._steps = list(state["steps"])


def _policy_spec(task: Task, settings: AlphaZeroSettings) -> PolicySpec:
    return PolicySpec(
        architecture=settings.architecture,
        stochastic=True,
        identities=task.identities(settings),
        value_output=True,
        other_values=len(task.spec.sides) - 1,
    )


def _shapes(task: Task) -> dict[str, tuple[int, ...]]:
    spec, layout, agents = task.spec, layout_of(task.spec), task.seats.stop - task.seats.start
    widths = {
        "observations": spec.observation_width,
        "masks": layout.mask_width,
        "actions": layout.action_width,
        "policy": layout.output_width,
        "values": len(spec.sides),
    }
    return {"decided": (agents,), **{name: (agents, width) for name, width in widths.items()}}
