"""The MADDPG learner. examples/plain_maddpg.py is the same update, written agent by agent."""

import copy
from functools import partial
from typing import Any

import numpy as np
import torch
from torch import Tensor

from sparring.learners.base import Task, masked_mean
from sparring.learners.maddpg import losses, plan
from sparring.learners.maddpg.fused_update import FusedUpdate, shares_of, suits
from sparring.learners.maddpg.inference import InferredPolicies
from sparring.learners.maddpg.settings import MaddpgSettings
from sparring.learners.off_policy import OffPolicyLearner
from sparring.learners.optimiser import Optimiser
from sparring.learners.packing import Packing
from sparring.learners.replay import Replay, replay_on
from sparring.learners.sampling import Sampler
from sparring.learners.state import held
from sparring.nn.building import build_network, build_normaliser, central_parts, seen_parts
from sparring.nn.devices import beside
from sparring.nn.heads import Heads
from sparring.nn.network import Network, to_columns
from sparring.nn.normaliser import Normaliser
from sparring.players.critic import Sees, critic_arrays, value_units
from sparring.players.policy import Policy
from sparring.rollout.actor import Actor
from sparring.rollout.noise import Noise
from sparring.rollout.seats import Exploration
from sparring.rollout.trajectory import Frame, Notes, Trajectory
from sparring.spec.discounting import discounts
from sparring.spec.layout import layout_of
from sparring.spec.schedule import Progress, value_at

Sample = dict[str, Tensor]
Step = tuple[float, float, float]
"""The critics' learning rate, the actors', and the longest gradient."""
TARGET_NOISE_CLIP = 0.5
TIMER_RANGE = (-2.0, -8.0)
SAMPLES_TOGETHER = 4096
"""The target actors stand still for at most so many samples, or for one batch."""


class Maddpg(OffPolicyLearner):
    settings: MaddpgSettings
    footprint = staticmethod(plan.footprint)

    def __init__(self, task: Task, settings: MaddpgSettings) -> None:
        super().__init__(task, settings)
        self.settings = settings
        spec, rng, layout = self.spec, self.rng, layout_of(self.spec)
        agents, architecture = len(spec.agents), settings.architecture
        self._central = settings.name == "maddpg"
        self._state_size = plan.state_size(spec, settings)
        transfer, device = self.transfer, self.transfer.device
        self._everyone = Heads(spec, range(agents)).to(device)
        is_own = torch.eye(agents, dtype=torch.bool)[self.seats]
        self._is_own = is_own.to(device)
        # Indexing by a mask, or by a list, would wait for the device each time.
        self._own_places = transfer.send(*is_own.nonzero(as_tuple=True))
        self._own_sides = torch.tensor(spec.side_of[self.seats]).to(device)

        self.observation_scale = build_normaliser(
            architecture, agents, seen_parts(spec, spec.agents[0], "")
        )
        state = central_parts(spec, 0, architecture, True) if self._state_size else ()
        self.state_scale = build_normaliser(architecture, len(spec.sides), state)
        self.reward_scale = Normaliser(self.size, 1)

        policy_spec = plan.policy_spec(task, settings)
        self.policy = Policy(spec, self.seats, policy_spec, self.owners)
        self.policy.normaliser = self.observation_scale.part(self.seats)
        self.policy.network.initialise(rng, 0.1)
        self._trained = self._policy_to_train()
        self.actor = Optimiser(self._trained.network, "actor", self.names, transfer)
        self.target_policy = copy.copy(self._trained)
        self.target_policy.network = self._trained.network.clone()

        self._packing, shape = Packing.of(spec, 0, policy_spec), plan.critic_shape(task, settings)
        self.critics = [
            Optimiser(
                build_network(shape, self.owners).initialise(rng, 0.1).to(device),
                "critic",
                self.names,
                transfer,
            )
            for _ in range(1 + settings.twin_critics)
        ]
        self.target_critics = [critic.network.clone() for critic in self.critics]
        self.models = None
        if settings.infer_policies and agents > 1:
            self.models = InferredPolicies(spec, self.seats, architecture, rng, transfer)

        capacity = max(settings.replay_size, self.rows)
        self.replay = replay_on(device, capacity, plan.columns(task, settings))
        limit = spec.max_steps if settings.stratify_episodes else None
        self.sampler = Sampler(capacity, self.rows, settings.priority_alpha, limit)
        self.fused = None
        if suits(self._trained, settings):
            optimisers = self.actor, self.critics[0]
            targets = self.target_policy.network, self.target_critics[0]
            given = (self.observation_scale, self.replay, self._central)
            self.fused = FusedUpdate(self.policy, optimisers, targets, *given)

        reversion = 1.0 if settings.noise_kind == "gaussian" else settings.noise_reversion
        noise = Noise((self.size, layout.action_width, self.rows), reversion, rng)
        self.explorer = Actor(
            self.policy, task.viewpoint, task.worlds, rng, self._exploration, noise
        )
        self.explorer.reads_states = bool(self._state_size)

    def start_from(self, policy: Policy, side: int) -> None:
        super().start_from(policy, side)
        self.target_policy.network.flat.copy_(self.actor.network.flat)

    def _exploration(self, now: Progress) -> Exploration:
        return Exploration(noise=value_at(self.settings.noise, now))

    @property
    def ring(self) -> Replay:
        return self.replay

    def samples_per_draw(self) -> float:
        return min(len(self.replay), 1)

    def draw_and_update(self, updates: int, draws: int, now: Progress) -> float:
        together = 1 if self.settings.priority_alpha else max(SAMPLES_TOGETHER // draws, 1)
        for done in range(0, updates, together):
            self.update(now, min(together, updates - done))
        return updates * draws

    def remember(self, trajectory: Trajectory, notes: Notes, now: Progress) -> int:
        own, settings, step = self.seats, self.settings, trajectory.map(_as_rows)
        columns = {
            **step.before._asdict(),
            **{f"next_{name}": array for name, array in step.after._asdict().items()},
            "timer": self._timer(step.before, step.steps - 1),
            "next_timer": self._timer(step.after, step.steps - step.truncated.any(1)),
            "actions": step.actions,
            "next_acts": step.acts_next,
            "next_actions": step.next_actions,
            **{name: _as_rows(array) for name, array in notes.items()},
            "live": step.live,
            # The dead too: what they are still paid reaches their last decision through the critic.
            "valued": (step.live & ~step.before.timed_out)[:, own],
            "terminated": step.terminated[:, own],
            "terms": step.terms[:, own],
            "clock": step.clock,
        }
        for name in ("observations", "next_observations"):
            columns[name] = self._packing.pack(columns[name])
        keep = columns["valued"].any(1)
        written = self.replay.written
        self.replay.add(columns, keep)
        for kept, over in zip(keep.reshape(trajectory.over.shape), trajectory.over, strict=True):
            worlds = np.flatnonzero(kept)
            self.sampler.add(written := written + len(worlds), worlds, over)

        if settings.normalise_observations:
            alive = step.before.alive & keep[:, None]
            self.observation_scale.add_rows(step.before.observations, alive)
            if self._state_size:
                states = to_columns(step.before.states)
                self.state_scale.update(states, torch.from_numpy(keep).expand(len(states), -1))
        if settings.normalise_rewards:
            rewards = self.bounded(
                self.task.weights.rewards(columns["terms"], step.clock, now), now
            )
            paid = columns["valued"] & (step.before.alive[:, own] | (rewards != 0))
            self.reward_scale.add_rows(rewards[:, :, None], paid)
        return int(keep.sum())

    def _timer(self, frame: Frame, steps: np.ndarray) -> np.ndarray:
        """[world, agent]: what a critic that sees only the dead gets for its first number, or 0.

        The dead see zeros, and their value depends on how long the game has left. The timer is in
        normalised units, beyond what the living usually see.
        """
        sees_life = frame.alive.any(1, keepdims=True) if self._central else frame.alive
        timer = np.interp(steps, [0, self.spec.max_steps], TIMER_RANGE)
        return np.where(sees_life, 0, timer[:, None]) * ~frame.alive

    def update(self, now: Progress, count: int = 1) -> None:
        """So many steps for the critics, then for the actors, then for the target critics.

        The target actors make all their moves at the end. Until then no agent's networks depend on
        another's, so that each can be trained on a thread of its own.
        """
        settings, versions = self.settings, self.version + 1 + np.arange(count)
        rate = value_at(settings.learning_rate, now)
        taus = value_at(settings.tau, now) * (
            versions % round(value_at(settings.target_every, now)) == 0
        )
        schedule = np.column_stack([taus, versions % settings.actor_delay == 0])
        rates = rate, rate * value_at(settings.actor_rate_factor, now)
        step = (*rates, value_at(settings.max_gradient_norm, now))
        if fused := self._shortcut_at(now):
            self._update_fused(fused, schedule, step, now)
        else:
            for tau, moves_actors in schedule.tolist():
                self._update_plainly(tau, bool(moves_actors), step, now)
        self.version += count
        self.note(count, learning_rate=rate)
        self.target_policy.network.flat.lerp_(self.actor.network.flat, 1 - (1 - taus).prod())

    def _draw(self, now: Progress) -> tuple[np.ndarray, np.ndarray]:
        count, beta = round(value_at(self.settings.batch_size, now)), self.settings.priority_beta
        return self.sampler.draw(count, len(self.replay), value_at(beta, now), self.rng)

    def _update_plainly(self, tau: float, moves_actors: bool, step: Step, now: Progress) -> None:
        rate, actor_rate, max_norm = step
        if self.models is not None:
            fresh = self.sample(self.replay.newest(round(value_at(self.settings.batch_size, now))))
            seen, unit, acted = fresh["seen"], fresh["unit_actions"], fresh["acts"]
            self.note(model_loss=self.models.fit(seen, fresh["masks"], unit, acted, rate, max_norm))
        places, undoing = self._draw(now)
        batch = self.sample(places)
        if (errors := self._fit_critics(batch, undoing, rate, max_norm, now)) is not None:
            self.sampler.prioritise(places, errors)
        if moves_actors:
            self._fit_actors(batch, actor_rate, max_norm, now)
        for critic, slow in zip(self.critics, self.target_critics, strict=True):
            slow.flat.lerp_(critic.network.flat, tau)

    def _shortcut_at(self, now: Progress) -> FusedUpdate | None:
        """Its kernels know neither of these two options, nor another learner's actors."""
        extras = (value_at(x, now) for x in (self.settings.smoothness, self.settings.target_noise))
        needs_peers = self._central and self.task.peers.keys() - self.task.sides
        return None if needs_peers or any(extras) else self.fused

    def _update_fused(
        self, fused: FusedUpdate, schedule: np.ndarray, step: Step, now: Progress
    ) -> None:
        settings, scale = self.settings, self.reward_scale.scale.numpy()[:, 0]
        size = round(value_at(settings.batch_size, now))
        draws = fused.draw(partial(self._draw, now), size, schedule[:, 1], self.rng)
        facts, real = fused.lay_out(draws), draws.is_real.ravel()
        reward = self.task.weights.rewards(facts["terms"].transpose(2, 0, 1), facts["clock"], now)
        if value_at(settings.reward_bound, now):
            reward[real] = self.bounded(reward[real], now, len(schedule))
        discount = discounts(value_at(settings.gamma, now), terminated=facts["terminated"])
        terms = np.array([*step, value_at(settings.logit_penalty, now)])
        figures, error = fused.fit(draws, facts, (reward.T * scale, discount), schedule, terms)
        figures["value"] /= scale
        for name, own in figures.items():
            if own.size:
                self.note(own.shape[1], **{name: own.mean(1)})
        if settings.priority_alpha:
            errors = (shares_of(facts["valued"].T) * abs(error).T).sum(1)
            self.sampler.prioritise(draws.places.ravel()[real], errors[real])

    def _fit_critics(
        self, batch: Sample, undoing: np.ndarray, rate: float, max_norm: float, now: Progress
    ) -> np.ndarray | None:
        """Returns each sample's TD error, if priorities need it."""
        importance, scale = self.transfer.send(torch.from_numpy(undoing), self.reward_scale.scale)
        target, weight = self.target(batch, now), batch["valued"]
        for critic in reversed(self.critics):
            value = self.value(critic.network, batch, "", batch["actions"][None], critic.leaf)
            loss = losses.critic_loss(value, target, weight, importance)
            norm = critic.step(loss, rate, max_norm)
        mean_value = masked_mean(value.detach(), weight) / scale[:, 0, 0]
        self.note(critic_loss=loss, critic_gradient=norm, value=mean_value)
        if not self.settings.priority_alpha:
            return None
        errors = masked_mean((value.detach() - target).abs().T, weight.T)
        return self.transfer.fetch(errors)[0].numpy()

    def _fit_actors(self, batch: Sample, rate: float, max_norm: float, now: Progress) -> None:
        policy, own, leaf = self._trained, self.seats, self.actor.leaf
        weight = batch["valued"] * batch["acts"][own]
        penalty = value_at(self.settings.logit_penalty, now)
        outputs = policy.outputs(batch["own_seen"], batch["variant"], leaf)
        action = policy.heads.relaxed(outputs, batch["masks"][own], self.rng)
        joint = losses.with_own_action(batch["actions"], action, self._is_own)
        value = self.value(self.critics[0].network, batch, "", joint)
        loss = losses.actor_loss(value, outputs, weight, penalty)
        if smoothness := value_at(self.settings.smoothness, now):
            later = policy.outputs(batch["next_own_seen"], batch["variant"], leaf)
            change = losses.action_change(
                policy.heads.relaxed(outputs, batch["masks"][own], None),
                policy.heads.relaxed(later, batch["next_masks"][own], None),
                weight * batch["next_acts"][own] * (1 - batch["terminated"]),
            )
            loss = loss + smoothness * change
            self.note(action_change=change)
        self.note(actor_loss=loss, actor_gradient=self.actor.step(loss, rate, max_norm))

    def sample(self, places: np.ndarray) -> Sample:
        """Rows of the replay buffer, with observations normalised and actions encoded."""
        batch = self.replay.gather(places, samples_innermost=not self._packing)
        for when in ("", "next_"):
            batch[f"{when}observations"] = self._packing.unpack(batch[f"{when}observations"])
            batch[f"{when}seen"] = seen = self.observation_scale(batch[f"{when}observations"])
            seen[:, 0] = batch[f"{when}timer"].where(batch[f"{when}timer"] != 0, seen[:, 0])
            batch[f"{when}own_seen"] = batch[f"{when}seen"][self.seats]
            batch[f"{when}masks"] = batch[f"{when}masks"].bool()
            batch[f"{when}unit_actions"] = unit = self._everyone.to_unit(batch[f"{when}actions"])
            batch[f"{when}actions"] = self._everyone.encode(unit) * batch[f"{when}acts"][:, None]
        if self.settings.observation_filter:
            later = self.policy.filter(batch["filtered"], batch["next_observations"][self.seats])
            batch["own_seen"] = self.policy.normaliser(batch["filtered"])
            batch["next_own_seen"] = self.policy.normaliser(later)
        return batch

    def target(self, batch: Sample, now: Progress) -> Tensor:
        actions = self.next_actions(batch, now)
        values = [self.value(critic, batch, "next_", actions) for critic in self.target_critics]
        reward, discount = self._reward(batch, now), self._discount(batch, now)
        return losses.td_target(reward, discount, torch.stack(values).amin(0))

    def _discount(self, batch: Sample, now: Progress) -> Tensor:
        """Its games have no turns, so each step takes a round."""
        return discounts(value_at(self.settings.gamma, now), terminated=batch["terminated"])

    def _reward(self, batch: Sample, now: Progress) -> Tensor:
        terms, clock = self.transfer.fetch(batch["terms"], batch["clock"])
        weights = torch.from_numpy(self.task.weights.at(now, clock.numpy())).T
        earned = self.bounded((terms * weights).sum(1).numpy(), now)
        return self.transfer.send(torch.from_numpy(earned) * self.reward_scale.scale[:, 0])[0]

    def next_actions(self, batch: Sample, now: Progress) -> Tensor:
        """What each learning agent expects everyone to do next: [learner or 1, agent, ...].

        A learner's action comes from its target actor, or from a model of it. A frozen player's is
        the one that it really chose.
        """
        own, target, masks = self.seats, self.target_policy, batch["next_masks"]
        outputs = target.outputs(batch["next_own_seen"], batch["variant"])
        unit = target.heads.choose(outputs, masks[own], self.rng)
        if deviation := value_at(self.settings.target_noise, now):
            noise = deviation * beside(unit, self.rng.standard_normal(unit.shape, np.float32))
            unit += target.heads.is_number * noise.clamp_(-TARGET_NOISE_CLIP, TARGET_NOISE_CLIP)
        mine = target.heads.encode(unit).clamp_(-1, 1)

        if self.models is not None:
            predicted = self.models.predict(batch["next_seen"], masks)
            expected = losses.with_own_action(predicted, mine, self._is_own)
        else:
            expected = batch["next_actions"][None].clone()
            expected[0, own] = mine
            for side, peer in self.task.peers.items():
                if self._central and side not in self.task.sides:
                    theirs = self.spec.members(side)
                    seen = batch["next_observations"][theirs]
                    expected[0, theirs] = peer.forecast(side, seen, masks[theirs])
        learning = (batch["live"] * batch["next_acts"])[:, None]
        return torch.lerp(batch["next_actions"], expected, learning)

    def value(
        self,
        critic: Network,
        batch: Sample,
        when: str,
        joint: Tensor,
        leaf: Tensor | None = None,
    ) -> Tensor:
        """Each learning agent's Q. `joint` is [learner or 1, agent, column, sample]."""
        seen = batch[f"{when}seen"]
        if not self._central:
            context = seen[self.seats]
            actions = joint.expand(self.size, -1, -1, -1)[self._own_places]
        elif self._state_size:
            states = self.state_scale(batch[f"{when}states"])
            context, actions = states[self._own_sides], joint.flatten(1, 2)
        else:
            context, actions = seen.flatten(0, 1)[None], joint.flatten(1, 2)
        return critic([context, actions, *self._trained.identity], leaf)[:, 0]

    def critic_of(self, agents: slice) -> dict[str, Any]:
        sees: Sees = "state" if self._state_size else "everyone" if self._central else "own"
        scale = self.state_scale if self._state_size else self.observation_scale
        mean, spread = (
            x.flatten(0, 1).expand(self.size, -1, -1)
            if sees == "everyone"
            else x[list(self.spec.side_of[self.seats]) if self._state_size else self.seats]
            for x in (scale.mean, scale.scale)
        )
        actions, reward = "everyone" if self._central else "own", self.reward_scale.scale[agents]
        critic = critic_arrays(self.critics[0].network, agents, sees, (mean, spread), actions)
        return critic | value_units(torch.zeros_like(reward), reward)

    def forecast(self, side: int, observations: Tensor, masks: Tensor) -> Tensor:
        return self._for_side(side, observations, masks, self.target_policy)

    def arrays(self) -> dict[str, Any]:
        return {
            "actor": self.actor.arrays(),
            "target_actor": held(self.target_policy.network.flat),
            "critics": {str(i): critic.arrays() for i, critic in enumerate(self.critics)},
            "target_critics": {str(i): held(c.flat) for i, c in enumerate(self.target_critics)},
            "models": self.models.optimiser.arrays() if self.models else {},
            "observation_scale": self.observation_scale.state_dict(),
            "state_scale": self.state_scale.state_dict(),
            "reward_scale": self.reward_scale.state_dict(),
            "sampler": self.sampler.arrays(),
            **self.explorer.world_arrays(),
            "updates_owed": self.updates_owed,
        }

    def state_dict(self) -> dict[str, Any]:
        return {**super().state_dict(), "replay": self.replay.state_dict()}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        super().load_state_dict(state)
        self.replay.load_state_dict(state["replay"])


def _as_rows(array: np.ndarray) -> np.ndarray:
    """All the steps' rows along one axis."""
    return array.reshape(array.shape[0] * array.shape[1], *array.shape[2:])
