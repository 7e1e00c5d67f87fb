"""The learner behind iql, vdn and qmix."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import torch
from torch import Tensor

from sparring.engine.teams import are_uneven
from sparring.learners.base import Task
from sparring.learners.off_policy import OffPolicyLearner
from sparring.learners.optimiser import Optimiser
from sparring.learners.packing import Packing
from sparring.learners.qmix import losses, plan
from sparring.learners.qmix.episodes import EpisodeReplay
from sparring.learners.qmix.fused_update import FusedUpdate, suits
from sparring.learners.qmix.mixers import Mixer
from sparring.learners.qmix.settings import QmixSettings
from sparring.learners.replay import Replay
from sparring.learners.state import held
from sparring.nn.normaliser import Normaliser
from sparring.players.policy import Policy
from sparring.rollout.actor import Actor
from sparring.rollout.seats import Exploration
from sparring.rollout.trajectory import Frame, Notes, Trajectory
from sparring.spec.discounting import discounts
from sparring.spec.errors import UserError
from sparring.spec.schedule import Progress, value_at

Sample = dict[str, Tensor]
STATISTICS_EVERY = 32
"""One batch in this many goes into the running statistics."""


class Qmix(OffPolicyLearner):
    """One side's Q-network, fitted through a mixer to the side's reward.

    From the side's first decision on, replay has a step whenever its time has moved, and one more
    for the moment after the last. An agent that does not act at a step has the value 0 there, and
    its memory stands still.
    """

    settings: QmixSettings
    takes_several_sides = False
    footprint = staticmethod(plan.footprint)

    def __init__(self, task: Task, settings: QmixSettings) -> None:
        super().__init__(task, settings)
        self.settings, spec = settings, self.spec
        (self.side,) = task.sides
        self.policy = Policy(spec, self.seats, plan.policy_spec(task, settings), self.owners)
        self.policy.network.initialise(self.rng, 0.1)
        self._trained, transfer = self._policy_to_train(), self.transfer
        self.agents = Optimiser(self._trained.network, "TD", self.names, transfer)
        self.target = self._trained.network.clone()
        if not transfer.is_cpu:  # Updates call the user's features there, so a fault shows now.
            self.policy.features(self.target.flat.new_zeros(1, spec.observation_width, 1))

        state_size, seed = plan.state_size(spec, self.side, settings), int(self.rng.integers(2**63))
        self.mixer, self.target_mixer = (
            Mixer(settings, self.size, state_size, seed, transfer.device) for _ in "12"
        )
        self.mixing = Optimiser(self.mixer, "mixer's", [spec.side_names[self.side]], transfer)
        mixer_on_cpu = self.mixer.flat.cpu()
        transfer.pair(mixer_on_cpu, self.mixer.flat)
        self._state_size = state_size if settings.name == "qmix" else 0
        self._packing = Packing.of(spec, self.side, self.policy.policy_spec)
        self.state_scale = Normaliser(1, self._state_size, any_scale=True)
        self.value_scale = Normaliser(1, 1)
        # The least and the greatest reward so far. They include 0, since an episode may end.
        self.extremes = np.zeros(2)
        self.policy.extras = {
            "value_scale": self.value_scale.state_dict(),
            "independent": settings.name == "iql",
            "mixer": mixer_on_cpu.numpy(),
            "state_scale": self.state_scale.state_dict(),
        }

        shapes = plan.columns(task, settings)
        self.replay = EpisodeReplay(settings.replay_size, self.rows, shapes, transfer.device)
        self.explorer = Actor(self.policy, task.viewpoint, task.worlds, self.rng, self._exploration)
        self.explorer.reads_states = bool(self._state_size)
        self._last_actions = self.explorer.memory[:, :, self.policy.last_action].copy()
        self.fused = None
        """Set it to None for the plain path."""
        if suits(self._trained, settings):
            mixers = self.mixer, self.target_mixer
            self.fused = FusedUpdate(self.policy, self.target, mixers, self.state_scale, settings)

    def start_from(self, policy: Policy, side: int) -> None:
        super().start_from(policy, side)
        self.target.flat.copy_(self.agents.network.flat)

    def _exploration(self, now: Progress) -> Exploration:
        return Exploration(samples=False, epsilon=value_at(self.settings.epsilon, now))

    @property
    def ring(self) -> Replay:
        return self.replay.ring

    def samples_per_draw(self) -> float:
        return self.replay.mean_decisions if len(self.replay) else 0

    def remember(self, trajectory: Trajectory, notes: Notes, now: Progress) -> int:
        own, replay, over, chosen = self.seats, self.replay, trajectory.over, notes["last_actions"]
        if not all(term.shared for term in self.spec.terms):
            self._require_one_reward(trajectory, now)
        decided = trajectory.before.acts[:, :, own] & trajectory.live[:, :, own]
        after = trajectory.after
        cut = trajectory.truncated[:, :, own] & after.alive[:, :, own]
        ends = over | (cut.any(2) & ~after.present[:, :, own].any(2))
        earlier = np.concatenate([self._last_actions[None], chosen * ~over[:, :, None, None]])
        self._last_actions[...] = earlier[-1]
        rows = self._as_rows(trajectory, trajectory.before, decided, earlier[:-1], ...)
        last_rows = self._as_rows(trajectory, after, cut, chosen, ends)
        terms = np.einsum("swat->swt", trajectory.terms[:, :, own]) / np.float32(self.size)
        added = np.concatenate([trajectory.duration[:, :, own.start, None], terms], axis=2)

        count, done, steps = 0, 0, rows.reshape(*over.shape, -1)
        for t, is_decision in enumerate(decided.any(2)):
            stored = np.flatnonzero(is_decision | (replay.newest() > 0))
            replay.append(steps[t] if len(stored) == self.rows else steps[t, stored], stored)
            replay.add_to_newest(added[t])
            ended = np.flatnonzero(ends[t])
            if (closing := replay.is_open[ended]).any():
                replay.append(last_rows[done : done + len(ended)][closing], ended[closing])
                replay.close(ended[closing])
            count, done = count + len(stored), done + len(ended)
        return count

    def _require_one_reward(self, trajectory: Trajectory, now: Progress) -> None:
        """The check before training can miss a term that random play does not earn."""

        def uneven() -> list[str]:
            weights = self.task.weights.at(now, trajectory.clock.ravel())[:, None]
            terms, *present = (
                np.concatenate(x[:, :, self.seats])
                for x in (trajectory.terms, trajectory.before.present, trajectory.after.present)
            )
            found = np.flatnonzero(are_uneven(terms * weights, *present))
            return [self.spec.terms[i].name for i in found]

        if reason := self.settings.reward_objection(uneven):
            raise UserError(f"{self.settings.name} stopped at step {now.steps}: {reason}")

    def _as_rows(
        self,
        trajectory: Trajectory,
        frame: Frame,
        acts: np.ndarray,
        last_actions: np.ndarray,
        which: Any,
    ) -> np.ndarray:
        """Those of replay, for the steps and worlds that `which` picks. None has been paid yet."""
        own, clock = self.seats, trajectory.clock[which]
        columns = {
            "duration": np.zeros(clock.size),
            "terms": np.zeros((clock.size, len(self.spec.terms))),
            "clock": clock,
            "acts": acts[which],
            "actions": trajectory.actions[:, :, own][which] * acts[which][..., None],
            "masks": frame.masks[:, :, own][which],
            "last_actions": last_actions[which],
            "observations": self._packing.pack(frame.observations[:, :, own][which]),
        }
        if self._state_size:
            states, seen = (
                x[which].reshape(clock.size, *x.shape[2:])
                for x in (frame.states, frame.observations)
            )
            whole = self.spec.state_from(self.side, states, seen)
            columns["states"] = plan.mixer_state(self.spec, self.side, self.settings, whole)
        return self.ring.as_rows(columns)

    def draw_and_update(self, updates: int, draws: int, now: Progress) -> float:
        consumed = 0
        for _ in range(updates):
            places, lengths = self.replay.draw(draws, self.rng)
            self.update(places, lengths, now)
            consumed += len(places) - len(lengths)
        return consumed

    def update(self, places: np.ndarray, lengths: np.ndarray, now: Progress) -> None:
        """On some episodes, as `EpisodeReplay.draw` gives them."""
        settings, sample = self.settings, None
        if settings.normalise_observations and self.version % STATISTICS_EVERY == 0:
            sample = self._gather(places)
            seen = self.policy.features(sample["observations"])
            self.policy.normaliser.update(seen, sample["acts"])
            self.state_scale.update(sample["states"], sample["acts"].amax(0, keepdim=True))

        step = value_at(settings.learning_rate, now), value_at(settings.max_gradient_norm, now)
        if self.fused:
            self._fit_fused(self.fused, places, lengths, step, now)
        else:
            self._fit(sample or self._gather(places), lengths, step, now)
        self.version += 1
        if self.version % round(value_at(settings.target_every, now)) == 0:
            self.target.flat.lerp_(self.agents.network.flat, value_at(settings.tau, now))
            self.target_mixer.flat.lerp_(self.mixer.flat, value_at(settings.tau, now))
        self.note(epsilon=value_at(settings.epsilon, now), learning_rate=step[0])

    def _gather(self, places: np.ndarray) -> Sample:
        sample = self.replay.gather(places)
        return sample | {"observations": self._packing.unpack(sample["observations"])}

    def _fit_fused(
        self,
        fused: FusedUpdate,
        places: np.ndarray,
        lengths: np.ndarray,
        step: tuple[float, float],
        now: Progress,
    ) -> None:
        """`step` is the learning rate, and the longest gradient."""
        value, slow = fused.values(self.ring, places)
        facts = self.ring.columns(places, before="actions")
        target, decided = self._targets(value, slow, facts, lengths, now)
        error, count = np.where(decided, value - target, 0), max(int(decided.sum()), 1)
        of_agents, of_mixer = fused.gradients(error * (2 / count))
        norm = self.agents.descend_by(of_agents, *step, np.arange(len(of_agents)))
        if of_mixer.size:
            self.note(mixer_gradient=self.mixing.descend_by(of_mixer, *step))
        self.note(td_loss=np.square(error).sum() / count, td_gradient=norm)

    def _fit(
        self, sample: Sample, lengths: np.ndarray, step: tuple[float, float], now: Progress
    ) -> None:
        loss = self.loss(sample, lengths, now)
        of_agents, *of_mixer = torch.autograd.grad(
            loss, [self.agents.leaf, *self.mixer.parameters], allow_unused=True
        )
        norm = self.agents.descend(of_agents, loss, *step)
        if of_mixer:
            flat = self.mixer.flattened(of_mixer)
            self.note(mixer_gradient=self.mixing.descend(flat, loss, *step))
        self.note(td_loss=loss, td_gradient=norm)

    def loss(self, sample: Sample, lengths: np.ndarray, now: Progress) -> Tensor:
        """The TD loss of some episodes."""
        settings, heads = self.settings, self._trained.heads
        acts, masks = (sample[name].bool().contiguous() for name in ("acts", "masks"))
        seen = self.policy.normaliser(self.policy.features(sample["observations"]))
        states = sample["states"]
        if settings.normalise_observations:
            states = self.state_scale(states)
        inputs = [seen, sample["last_actions"], *self._trained.identity]

        def joint(mixer: Mixer, outputs: Tensor, actions: Tensor) -> Tensor:
            return mixer(heads.values(outputs, masks, actions).where(acts, 0.0), states[0])

        outputs = self.agents.network.episodes(inputs, lengths, acts, self.agents.leaf)
        value = joint(self.mixer, outputs, sample["actions"])
        with torch.no_grad():
            slow = self.target.episodes(inputs, lengths, acts)
            best = heads.choose(outputs if settings.double_q else slow, masks)
            slow_value = joint(self.target_mixer, slow, best)

        # Returns go back step by step, which suits the CPU.
        names = ("acts", "terms", "clock", "duration")
        fetched = self.transfer.fetch(value.detach(), slow_value, *map(sample.__getitem__, names))
        taken, ahead, *facts = (x.numpy() for x in fetched)
        wanted = self._targets(taken, ahead, dict(zip(names, facts, strict=True)), lengths, now)
        return losses.td_loss(value, *self.transfer.send(*map(torch.from_numpy, wanted)))

    def _targets(
        self,
        value: np.ndarray,
        slow: np.ndarray,
        facts: Mapping[str, np.ndarray],
        lengths: np.ndarray,
        now: Progress,
    ) -> tuple[np.ndarray, np.ndarray]:
        """What the online values should be, and where they count. All are [agent or 1, sample]."""
        settings, acts, duration = self.settings, facts["acts"] != 0, facts["duration"]
        known = np.ascontiguousarray(acts if settings.name == "iql" else acts.any(0, keepdims=True))
        last = np.zeros(len(duration), bool)
        last[lengths.cumsum() - 1] = True
        earned = self.task.weights.rewards(facts["terms"].T[:, None], facts["clock"], now)
        reward = self.bounded(earned, now)[:, 0]
        gamma, td_lambda = value_at(settings.gamma, now), value_at(settings.td_lambda, now)
        # Where a time limit finds the side waiting, its values are those of a decision to come.
        discount = discounts(gamma, np.where(duration > 0, duration, 1))
        slow = np.ascontiguousarray(self._in_rewards(slow))
        ahead, valued = losses.with_stand_ins(reward, slow, known, last, discount)
        if settings.bound_values:
            self.extremes[:] = (
                reward.min(initial=self.extremes[0]),
                reward.max(initial=self.extremes[1]),
            )
            ahead = losses.possible(ahead, self.extremes, discount.max())
        target = losses.lambda_returns(reward, ahead, valued, last, discount, td_lambda)
        decided = known & ~last
        self.note(value=self._in_rewards(value[decided].sum() / max(decided.sum(), 1)))
        if settings.normalise_values:
            # From real rewards alone. With the networks' own values in them, a larger scale would
            # raise the values, and those the scale.
            scale = self.value_scale
            left = losses.lambda_returns(reward, np.zeros_like(target), valued, last, discount, 1.0)
            scale.add_rows(left.reshape(-1, 1, 1), decided.reshape(-1, 1))
            target = (target - scale.mean.item()) * scale.scale.item()
        return target, decided

    def _in_rewards(self, value: np.ndarray) -> np.ndarray:
        return value / self.value_scale.scale.item() + self.value_scale.mean.item()

    def arrays(self) -> dict[str, Any]:
        return {
            "agents": self.agents.arrays(),
            "mixer": self.mixing.arrays(),
            "target": held(self.target.flat),
            "target_mixer": held(self.target_mixer.flat),
            "observation_scale": self.policy.normaliser.state_dict(),
            "state_scale": self.state_scale.state_dict(),
            "value_scale": self.value_scale.state_dict() if self.settings.normalise_values else {},
            "rewards": {"extremes": self.extremes} if self.settings.bound_values else {},
            **self.explorer.world_arrays(),
            "owed": self.updates_owed,
        }

    def state_dict(self) -> dict[str, Any]:
        # With actors, this explorer is idle, and its memory only keeps the last actions.
        self.explorer.memory[:, :, self.policy.last_action] = self._last_actions
        return {**super().state_dict(), "replay": self.replay.state_dict()}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        super().load_state_dict(state)
        self._last_actions[...] = self.explorer.memory[:, :, self.policy.last_action]
        self.replay.load_state_dict(state["replay"])
