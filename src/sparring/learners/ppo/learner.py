"""The PPO learner."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np
import torch
from torch import Tensor

from sparring.learners.base import Learner, Task, masked_mean
from sparring.learners.optimiser import Optimiser
from sparring.learners.ppo import losses, plan
from sparring.learners.ppo.absence import AbsentValues
from sparring.learners.ppo.fused_update import FusedUpdate, SampleTable, suits
from sparring.learners.ppo.kernels import MAX_LOG_RATIO
from sparring.learners.ppo.minibatches import Minibatches
from sparring.learners.ppo.settings import PpoSettings
from sparring.learners.state import held
from sparring.nn.building import build_network, build_normaliser
from sparring.nn.network import Network, to_columns, to_rows
from sparring.nn.normaliser import Normaliser
from sparring.players.critic import Sees, critic_arrays, value_units
from sparring.players.policy import Policy
from sparring.rollout.experience import Experience, Frame
from sparring.spec.discounting import discounts
from sparring.spec.schedule import Progress, value_at

Sample = dict[str, Tensor]
_FLAGS = ("masks", "free_masks", "acts", "starts")
_NOTED = ("memory", "actions", "log_prob", "value")
STATISTICS_SAMPLES = 4096
"""About this many steps of a batch go into the running statistics of observations."""


class Ppo(Learner):
    """Collects steps with the policy held still, then fits the policy and the critic to them.

    The normalisers move only between batches, and the memory that a step started from is stored
    with it. So the first gradient step sees exactly the policy that acted.
    """

    footprint = staticmethod(plan.footprint)

    def __init__(self, task: Task, settings: PpoSettings) -> None:
        super().__init__(task, settings)
        self.settings = settings
        spec, rng, transfer = self.spec, self.rng, self.transfer
        self.policy = Policy(spec, self.seats, plan.policy_spec(task, settings), self.owners)
        self.policy.network.initialise(rng, 0.01, log_std=math.log(settings.initial_std))
        self._trained = self._policy_to_train()
        self.actor = Optimiser(self._trained.network, "policy", self.names, transfer)
        self.magnet = self._trained.network.clone()

        state = plan.state_parts(task, settings)
        self._state_size = sum(part.size for part in state)
        self.reads_states = bool(self._state_size)
        self.state_scale = build_normaliser(settings.architecture, self.size, state)
        self.value_scale = Normaliser(self.size, 1)
        self.absent_values = AbsentValues(spec, self.seats)
        self.critic = None
        self._acting_critic: Network | None = None
        """The critic on the CPU, which values steps as they are played."""
        memory = self.policy.memory_size
        if settings.critic != "trunk":
            shape = plan.critic_shape(task, settings)
            network = build_network(shape, self.owners).initialise(rng, 0.1)
            self.critic = Optimiser(network.to(transfer.device), "value", self.names, transfer)
            self._acting_critic = network
            transfer.pair(network.flat, self.critic.network.flat)
            memory += network.memory_size

        trained = [slot.name not in settings.ignored_heads for slot in self.policy.heads.slots]
        self._trained_heads = torch.tensor(trained)[:, None].to(transfer.device)
        self._run_length = settings.unroll if memory else 1
        self._memory = torch.zeros(self.size, memory, self.rows)
        self._starts = np.ones((self.rows, self.size), bool)
        self._steps: list[dict[str, np.ndarray]] = []
        self.fused = None
        """Set it to None for the plain path."""
        if transfer.is_cpu and suits(self.policy, settings):
            self.fused = FusedUpdate(self.policy, self._acting_critic, settings)

    def start_from(self, policy: Policy, side: int) -> None:
        super().start_from(policy, side)
        self.magnet.flat.copy_(self.actor.network.flat)

    def critic_of(self, agents: slice) -> dict[str, Any]:
        units = value_units(self.value_scale.mean[agents], self.value_scale.scale[agents])
        if self._acting_critic is None:
            return units
        sees: Sees = "own" if not self._state_size else "state" if self.spec.state else "everyone"
        scale = self.state_scale if self._state_size else self.policy.normaliser
        return units | critic_arrays(self._acting_critic, agents, sees, (scale.mean, scale.scale))

    def act(self, frame: Frame, now: Progress) -> np.ndarray:
        inputs = self._inputs(frame, slice(None))
        memory, heads = self._memory, self.policy.heads
        if self.fused is not None:
            self._open_step(frame, {**inputs, "memory": memory})
            step = self._steps[-1]
            step["actions"], step["log_prob"], value = self.fused.decide(step, self.rng)
            step["value"] = _in_rewards(value, self.value_scale)
            return step["actions"]
        log_std = self.policy.network.extra("log_std")
        outputs, value, self._memory = self._evaluate(inputs, memory)
        unit = heads.choose(outputs, inputs["masks"], self.rng, log_std)
        log_prob = heads.likelihood(outputs, inputs["masks"], unit, log_std).log_prob
        chosen = {**inputs, "memory": memory, "actions": unit, "log_prob": log_prob, "value": value}
        self._open_step(frame, chosen)
        return to_rows(heads.to_game(unit))

    def notes(self) -> dict[str, np.ndarray]:
        step = self._steps.pop()
        return {"next_memory": to_rows(self._memory), **{name: step[name] for name in _NOTED}}

    def take_notes(self, frame: Frame, notes: Mapping[str, np.ndarray]) -> None:
        """The ratio is then against the older policy that really acted."""
        noted = {name: to_columns(notes[name]) for name in _NOTED}
        self._open_step(frame, {**self._inputs(frame, slice(None)), **noted})
        self._memory = to_columns(notes["next_memory"])

    def move_on(self, over: np.ndarray) -> None:
        self._memory = self._memory * torch.from_numpy(~over)

    def _open_step(self, frame: Frame, chosen: Sample) -> None:
        if frame.free_masks.size and self.settings.follow_rules:
            chosen["free_masks"] = to_columns(frame.free_masks[:, self.seats])
        self._steps.append({name: to_rows(tensor) for name, tensor in chosen.items()})

    def learn(self, step: Experience, now: Progress) -> None:
        own, steps = self.seats, len(self._steps)
        enough = steps * self.task.worlds >= value_at(self.settings.batch_size, now)
        full = enough and steps % self._run_length == 0

        ends = step.over[:, None] | step.truncated[:, own] | full
        goes_on = step.truncated[:, own] | (full & ~step.over[:, None])
        end_value = np.zeros(ends.shape, np.float32)
        if len(rows := np.flatnonzero(goes_on.any(1))):
            end_value[rows] = self._value_of(step.after, rows)[:, :, 0] * goes_on[rows]

        live = (step.live & ~step.before.timed_out)[:, own]
        outcome = {
            "reward": self.bounded(
                self.task.weights.rewards(step.terms[:, own], step.clock, now), now
            ),
            "live": live,
            "absent": live & ~step.before.alive[:, own],
            "absent_next": live & ~(step.after.alive | step.terminated)[:, own],
            "truncated": step.truncated[:, own],
            "steps": step.steps[:, None].repeat(self.size, 1),
            "duration": step.duration[:, own],
            "starts": self._starts,
            "ends": ends,
            "end_value": end_value,
        }
        self._steps[-1].update({name: array[:, :, None] for name, array in outcome.items()})
        self._starts = np.repeat(step.over[:, None], self.size, axis=1)
        self.move_on(step.over)
        if full:
            names = [name for name in self._steps[0] if all(name in s for s in self._steps)]
            batch = {name: np.stack([s[name] for s in self._steps]) for name in names}
            self._steps = []
            self.update(batch, now)

    def _value_of(self, frame: Frame, rows: np.ndarray) -> np.ndarray:
        inputs = self._inputs(frame, rows)
        if self.fused is None:
            return to_rows(self._evaluate(inputs, self._memory[:, :, rows])[1])
        made = self.fused.decide({name: to_rows(x) for name, x in inputs.items()}, None)
        return _in_rewards(made[2], self.value_scale)

    def update(self, batch: dict[str, np.ndarray], now: Progress) -> None:
        """Fits one batch of [step, world, agent, feature] arrays."""
        settings = self.settings
        decided = batch["acts"] & batch["live"]
        valued = batch["live"] & ~batch["absent"]
        if self.spec.turn_based:
            # A batch can end while an agent waits, and then the value of a waiting agent is
            # needed. The first step shows the critic the same kind of moment.
            valued[1:] = decided[1:]
        advantage, target = self._targets(batch, decided, valued, now)

        needed = ["seen", "states", "masks", "acts", "actions", "log_prob"]
        needed += ["memory", "starts"] if self._memory.shape[1] else []
        needed += ["free_masks"] if "free_masks" in batch else []
        columns = {name: batch[name] for name in needed}
        columns |= {"advantage": advantage, "target": target, "decided": decided, "valued": valued}
        by_rows = self.policy.network.reads_rows
        count = round(value_at(settings.minibatches, now))
        passes = value_at(settings.sample_reuse, now) or round(value_at(settings.epochs, now))
        self.count_samples(produced=decided.sum())
        if self.fused is None or "free_masks" in batch or value_at(settings.magnet, now):
            cut = Minibatches(
                columns, valued[..., 0], self._run_length, by_rows, self.transfer.device
            )
            for index, sample in enumerate(cut.passes(passes, count, self.rng)):
                self._fit(sample, now, first=index == 0)
                self.note(policy_lag=index)
        else:
            table, cut = self.fused.table(columns), Minibatches({}, valued[..., 0], 1, True)
            for index, rows in enumerate(cut.places(passes, count, self.rng)):
                self._fit_fused(self.fused, table, rows.numpy(), now, first=index == 0)
                self.note(policy_lag=index)
        self.version += 1
        self.magnet.flat.lerp_(self.actor.network.flat, value_at(settings.magnet_rate, now))
        self.transfer.pull()

        if settings.normalise_observations:
            enough = STATISTICS_SAMPLES // (8 if by_rows else 1)  # Those rows are wide.
            some = slice(None, None, _odd(decided[..., 0, 0].size // enough))
            counts = _flat(decided)[:, 0, some]
            for scale, name in (
                (self.policy.normaliser, "observations"),
                (self.state_scale, "raw_states"),
            ):
                scale.update(_flat(batch[name])[:, :, some], counts)

    def _targets(
        self, batch: dict[str, np.ndarray], decided: np.ndarray, valued: np.ndarray, now: Progress
    ) -> tuple[np.ndarray, np.ndarray]:
        """The advantages, and the critic's targets in its own normalised units."""
        scale, shape = self.value_scale, decided.shape
        columns = {name: batch[name] for name in ("reward", "ends")}
        columns |= self.absent_values.filled_in(batch)
        columns["discount"] = discounts(value_at(self.settings.gamma, now), batch["duration"])
        # Life and death are compared fairly only if both rely on estimates as much.
        misses_a_turn = batch["absent"] & (batch["duration"] > 0)
        columns["known"] = batch["acts"] | misses_a_turn | (not self.spec.turn_based)
        advantage = losses.advantages(
            **{name: np.ascontiguousarray(x).reshape(shape[0], -1) for name, x in columns.items()},
            gae_lambda=value_at(self.settings.gae_lambda, now),
        ).reshape(shape)
        self.absent_values.fit(batch, advantage)
        value = columns["value"]
        returns = advantage + value
        scale.update(_flat(returns), _flat(valued)[:, 0])
        self.note(value=masked_mean(_flat(value), _flat(decided))[:, 0])
        if self.settings.normalise_advantages:
            spread = Normaliser(self.size, 1)
            spread.update(_flat(advantage), _flat(decided)[:, 0])
            advantage = _standardised(advantage, spread)
        return advantage, _standardised(returns, scale)

    def _fit_fused(
        self, fused: FusedUpdate, table: SampleTable, rows: np.ndarray, now: Progress, first: bool
    ) -> None:
        found = fused.descent(table, rows, now)
        rate = value_at(self.settings.learning_rate, now)
        max_norm = value_at(self.settings.max_gradient_norm, now)
        if self.critic is not None and found.of_critic is not None:
            self.critic.descend(found.of_critic, found.figures["value_loss"], rate, max_norm)
        norm = self.actor.descend(found.of_actor, found.loss, rate, max_norm)
        self.count_samples(consumed=found.decisions)
        if first:
            self.note(first_ratio_error=found.most_moved)
        self.note(**found.figures, policy_gradient=norm, learning_rate=rate)

    def _fit(self, sample: Sample, now: Progress, first: bool) -> None:
        settings, heads = self.settings, self._trained.heads
        self.transfer.later(
            lambda n: self.count_samples(consumed=n.item()), sample["decided"].sum()
        )
        for name, column in sample.items():
            sample[name] = column.bool() if name in _FLAGS else column.float()
        log_std = self.actor.network.extra("log_std", self.actor.leaf)
        memory = sample.get("memory", self._memory)
        memory = memory[:, :, : sample["acts"].shape[2] // self._run_length]
        outputs, value, _ = self._evaluate(sample, memory, training=True)

        actions = sample["actions"]
        log_prob, entropy = heads.likelihood(outputs, sample["masks"], actions, log_std)
        counts = (heads.counts(actions) & self._trained_heads) * sample["decided"]
        log_ratio, weight = (log_prob - sample["log_prob"]) * counts, counts
        if settings.ratio == "joint":
            log_ratio, weight = log_ratio.sum(1, keepdim=True), sample["decided"]
        ratio = log_ratio.clamp(max=MAX_LOG_RATIO).exp()
        clip, dual_clip = value_at(settings.clip, now), value_at(settings.dual_clip, now)
        objective = losses.clipped_objective(ratio, sample["advantage"], clip, dual_clip)

        policy_loss = -masked_mean(objective, weight).sum(1)
        by_head = masked_mean(entropy, counts)
        mean_entropy = bonus = by_head.sum(1)
        if settings.ratio == "joint":  # A head that seldom counts has little say in both terms.
            bonus = masked_mean(entropy * counts, weight).sum(1)
        value_loss = masked_mean((value - sample["target"]).square(), sample["valued"])[:, 0]
        loss = policy_loss - value_at(settings.entropy, now) * bonus
        if pull := value_at(settings.magnet, now):
            slow = self._unroll(self.magnet, "seen", sample, memory[:, : self.policy.memory_size])[
                0
            ]
            apart = heads.divergence(outputs, slow, sample["masks"], actions, log_std.detach())
            loss = loss + pull * masked_mean(apart, counts).sum(1)
        if "free_masks" in sample and (follow := value_at(settings.follow_rules, now)):
            free = heads.likelihood(outputs, sample["free_masks"], actions, log_std).log_prob
            straying = masked_mean(losses.straying(log_prob, free) * counts, sample["decided"]).sum(
                1
            )
            loss = loss + follow * straying
            self.note(rule_loss=straying)
        rate = value_at(settings.learning_rate, now)
        max_norm = value_at(settings.max_gradient_norm, now)
        if self.critic is None:
            loss = loss + value_at(settings.value_weight, now) * value_loss
        else:
            self.critic.step(value_loss, rate, max_norm)
        norm = self.actor.step(loss, rate, max_norm)

        moved = (ratio.detach() - 1).abs_()
        if first:
            self.note(first_ratio_error=moved.amax((1, 2)))
            if len(heads.slots) > 1:
                self.note(**{f"entropy_{s.name}": by_head[:, i] for i, s in enumerate(heads.slots)})
        self.note(
            policy_loss=policy_loss,
            value_loss=value_loss,
            entropy=mean_entropy,
            clipped_share=masked_mean(moved.gt_(clip).flatten(1), weight.flatten(1)),
            policy_gradient=norm,
            learning_rate=rate,
        )

    def _inputs(self, frame: Frame, rows: Any) -> Sample:
        own = self.seats
        observations = self.policy.features(to_columns(frame.observations[rows, own]))
        states = observations[:, :0]
        if self._state_size and self.spec.state:
            states = to_columns(frame.states[rows][:, list(self.spec.side_of[own])])
        elif self._state_size:
            states = to_columns(frame.observations[rows]).flatten(0, 1).expand(self.size, -1, -1)
        masks = frame.masks[rows, own, : None if self.spec.masked else 0]
        return {
            "observations": observations,
            "seen": self.policy.normaliser(observations),
            "raw_states": states,
            "states": self.state_scale(states) if self._state_size else states,
            "masks": to_columns(masks),
            "acts": to_columns(frame.acts[rows, own, None]),
        }

    def _evaluate(
        self, inputs: Sample, memory: Tensor, training: bool = False
    ) -> tuple[Tensor, Tensor, Tensor]:
        """The actor's outputs, the value (normalised, in training) and the next memory."""
        split = self.policy.memory_size
        actor, leaf = (
            (self.actor.network, self.actor.leaf) if training else (self.policy.network, None)
        )
        outputs, kept = self._unroll(actor, "seen", inputs, memory[:, :split], leaf)
        if self.critic is None or self._acting_critic is None:
            outputs, value = outputs.split([outputs.shape[1] - 1, 1], dim=1)
        else:
            sees = "states" if self._state_size else "seen"
            critic, leaf = (
                (self.critic.network, self.critic.leaf) if training else (self._acting_critic, None)
            )
            value, more = self._unroll(critic, sees, inputs, memory[:, split:], leaf)
            kept = torch.cat([kept, more], dim=1)
        if not training:
            value = torch.addcdiv(self.value_scale.mean, value, self.value_scale.scale)
        return outputs, value, kept

    def _unroll(
        self,
        network: Network,
        sees: str,
        inputs: Sample,
        memory: Tensor,
        leaf: Tensor | None = None,
    ) -> tuple[Tensor, Tensor]:
        acts, starts = inputs["acts"][:, 0], inputs["starts"][:, 0] if "starts" in inputs else None
        identity = (self.policy if acts.is_cpu else self._trained).identity
        return network.unroll([inputs[sees], *identity], memory, acts, starts, leaf)

    def policy_arrays(self) -> dict[str, Any]:
        return {
            "actor": self.policy.network.flat.numpy(),
            "critic": self._acting_critic.flat.numpy() if self._acting_critic else {},
            "observation_scale": self.policy.normaliser.state_dict(),
            "state_scale": self.state_scale.state_dict(),
            "value_scale": self.value_scale.state_dict(),
        }

    def world_arrays(self) -> dict[str, Any]:
        return {"memory": self._memory.numpy()}

    def arrays(self) -> dict[str, Any]:
        return {
            "actor": self.actor.arrays(),
            "magnet": held(self.magnet.flat),
            "critic": self.critic.arrays() if self.critic else {},
            "observation_scale": self.policy.normaliser.state_dict(),
            "state_scale": self.state_scale.state_dict(),
            "value_scale": self.value_scale.state_dict(),
            **self.world_arrays(),
            "starts": self._starts,
        }

    def state_dict(self) -> dict[str, Any]:
        absent = self.absent_values.table
        return {**super().state_dict(), "steps": self._steps, "absent_values": absent}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        super().load_state_dict(state)
        self.absent_values.table[...] = state["absent_values"]
        self._steps = state["steps"]


def _flat(array: np.ndarray) -> Tensor:
    """[step, world, agent, feature] as [agent, feature, sample]."""
    return to_columns(array.reshape(array.shape[0] * array.shape[1], *array.shape[2:]))


def _standardised(array: np.ndarray, scale: Normaliser) -> np.ndarray:
    """Without the normaliser's clipping, which would bias a rare large return."""
    return (array - scale.mean[:, 0].numpy()) * scale.scale[:, 0].numpy()


def _in_rewards(value: np.ndarray, scale: Normaliser) -> np.ndarray:
    return value / scale.scale[:, 0].numpy() + scale.mean[:, 0].numpy()


def _odd(number: int) -> int:
    """A stride that does not keep landing on the same worlds, whose count is usually even."""
    return number | 1
