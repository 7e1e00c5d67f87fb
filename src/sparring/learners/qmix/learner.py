"""The learner behind iql, vdn and qmix."""

from typing import Any

import numpy as np
import torch
from torch import Tensor

from sparring.engine.teams import are_uneven
from sparring.learners.base import Task, masked_mean
from sparring.learners.off_policy import OffPolicyLearner
from sparring.learners.optimiser import Optimiser
from sparring.learners.qmix import losses, plan
from sparring.learners.qmix.episodes import EpisodeReplay
from sparring.learners.qmix.mixers import Mixer
from sparring.learners.qmix.settings import QmixSettings
from sparring.learners.replay import Replay
from sparring.learners.state import held
from sparring.nn.network import to_rows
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

    takes_both_sides = False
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

        state_size, seed = spec.state_size(self.side), int(self.rng.integers(2**63))
        self.mixer, self.target_mixer = (
            Mixer(settings, self.size, state_size, seed, transfer.device) for _ in "12"
        )
        self.mixing = Optimiser(self.mixer, "mixer's", [spec.side_names[self.side]], transfer)
        mixer_on_cpu = self.mixer.flat.cpu()
        transfer.pair(mixer_on_cpu, self.mixer.flat)
        self._state_size = plan.state_size(task, settings)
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

    def draw_and_update(self, draws: int, now: Progress) -> float:
        sample, lengths = self.replay.sample(draws, self.rng)
        self.update(sample, lengths, now)
        return (lengths - 1).sum()

    def remember(self, trajectory: Trajectory, notes: Notes, now: Progress) -> int:
        steps = zip(trajectory.by_step(), notes["last_actions"], strict=True)
        return sum(self._remember(step, chosen, now) for step, chosen in steps)

    def _remember(self, step: Trajectory, chosen: np.ndarray, now: Progress) -> int:
        """Returns how many decisions the step adds."""
        own, replay = self.seats, self.replay
        decided = (step.before.acts & step.live)[:, own]
        stored = np.flatnonzero(decided.any(1) | (replay.newest() > 0))
        self._store(step.before, step, decided, stored)
        playing = np.flatnonzero(replay.is_open)
        if not all(term.shared for term in self.spec.terms):
            self._require_one_reward(step, now)
        added = np.column_stack([step.duration[:, own.start], step.terms[:, own].mean(1)])
        replay.add_to_newest(added[playing], playing)
        self._last_actions[...] = chosen

        cut = (step.truncated & step.after.alive)[:, own]
        remains = step.after.present[:, own].any(1)
        ends = step.over | (cut.any(1) & ~remains)
        if len(ended := np.flatnonzero(ends & replay.is_open)):
            self._store(step.after, step, cut, ended)
            replay.close(ended)
        self._last_actions[step.over] = 0
        return len(stored)

    def _require_one_reward(self, step: Trajectory, now: Progress) -> None:
        """The check before training can miss a term that random play does not earn."""

        def uneven() -> list[str]:
            earned = step.terms[:, self.seats] * self.task.weights.at(now, step.clock)[:, None]
            present = (frame.present[:, self.seats] for frame in (step.before, step.after))
            return [self.spec.terms[i].name for i in np.flatnonzero(are_uneven(earned, *present))]

        if reason := self.settings.reward_objection(uneven):
            raise UserError(f"{self.settings.name} stopped at step {now.steps}: {reason}")

    def _store(self, frame: Frame, step: Trajectory, acts: np.ndarray, worlds: np.ndarray) -> None:
        own = self.seats
        columns = {
            "duration": np.zeros(len(worlds)),
            "terms": np.zeros((len(worlds), len(self.spec.terms))),
            "clock": step.clock[worlds],
            "acts": acts[worlds],
            "actions": step.actions[worlds, own] * acts[worlds, :, None],
            "masks": frame.masks[worlds, own],
            "last_actions": self._last_actions[worlds],
            "observations": frame.observations[worlds, own],
        }
        if self._state_size:
            states = self.spec.state_from(self.side, frame.states, frame.observations)
            columns["states"] = states[worlds]
        self.replay.append(columns, worlds)

    def update(self, sample: Sample, lengths: np.ndarray, now: Progress) -> None:
        settings = self.settings
        if settings.normalise_observations and self.version % STATISTICS_EVERY == 0:
            self.policy.normaliser.update(
                self.policy.features(sample["observations"]), sample["acts"]
            )
            self.state_scale.update(sample["states"], sample["acts"].amax(0, keepdim=True))

        loss, value = self.loss(sample, lengths, now)
        of_agents, *of_mixer = torch.autograd.grad(
            loss, [self.agents.leaf, *self.mixer.parameters], allow_unused=True
        )
        step = (
            loss,
            value_at(settings.learning_rate, now),
            value_at(settings.max_gradient_norm, now),
        )
        norm = self.agents.descend(of_agents, *step)
        if of_mixer:
            self.note(mixer_gradient=self.mixing.descend(self.mixer.flattened(of_mixer), *step))
        self.version += 1
        if self.version % round(value_at(settings.target_every, now)) == 0:
            self.target.flat.lerp_(self.agents.network.flat, value_at(settings.tau, now))
            self.target_mixer.flat.lerp_(self.mixer.flat, value_at(settings.tau, now))
        epsilon = value_at(settings.epsilon, now)
        self.note(
            td_loss=loss, value=value, td_gradient=norm, epsilon=epsilon, learning_rate=step[1]
        )

    def loss(self, sample: Sample, lengths: np.ndarray, now: Progress) -> tuple[Tensor, Tensor]:
        """The TD loss of some episodes, and the mean value of the actions that were taken."""
        settings, heads = self.settings, self._trained.heads
        acts, masks = (sample[name].bool().contiguous() for name in ("acts", "masks"))
        seen, states = self.policy.features(sample["observations"]), sample["states"]
        if settings.normalise_observations or self.policy.normaliser.has_statistics:
            seen = self.policy.normaliser(seen)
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
            slow_value = self._in_rewards(joint(self.target_mixer, slow, best)).contiguous()

        known = acts if settings.name == "iql" else acts.any(0, keepdim=True)
        # Returns go back step by step, which suits the CPU.
        taken, slow_value, known, terms, clock, duration = self.transfer.fetch(
            value.detach(), slow_value, known, sample["terms"], sample["clock"], sample["duration"]
        )
        last = np.zeros(acts.shape[1], bool)
        last[lengths.cumsum() - 1] = True
        earned = self.task.weights.rewards(to_rows(terms[None]), clock.numpy(), now)
        reward = self.bounded(earned, now)[:, 0]
        gamma, td_lambda = value_at(settings.gamma, now), value_at(settings.td_lambda, now)
        # Where a time limit finds the side waiting, its values are those of a decision to come.
        discount = discounts(gamma, np.where(duration.numpy() > 0, duration.numpy(), 1))
        ahead, valued = losses.with_stand_ins(
            reward, slow_value.numpy(), known.numpy(), last, discount
        )
        if settings.bound_values:
            self.extremes[:] = (
                reward.min(initial=self.extremes[0]),
                reward.max(initial=self.extremes[1]),
            )
            ahead = losses.possible(ahead, self.extremes, discount.max())
        target = torch.from_numpy(
            losses.lambda_returns(reward, ahead, valued, last, discount, td_lambda)
        )
        decided = known & torch.from_numpy(~last)
        mean = self._in_rewards(masked_mean(taken.ravel(), decided.ravel()))
        if settings.normalise_values:
            # From real rewards alone. With the networks' own values in them, a larger scale would
            # raise the values, and those the scale.
            nothing, scale = np.zeros_like(target.numpy()), self.value_scale
            left = losses.lambda_returns(reward, nothing, valued, last, discount, 1.0)
            scale.update(torch.from_numpy(left).view(1, 1, -1), decided.reshape(1, -1))
            target = (target - scale.mean.item()) * scale.scale.item()
        return losses.td_loss(value, *self.transfer.send(target, decided)), mean

    def _in_rewards(self, value: Tensor) -> Tensor:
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
