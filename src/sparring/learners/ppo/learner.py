"""The PPO learner."""

import math
from operator import itemgetter
from typing import Any

import numpy as np
import torch
from torch import Tensor

from sparring.learners.base import Learner, Task, masked_mean
from sparring.learners.mirrors import Reflection
from sparring.learners.optimiser import Optimiser
from sparring.learners.packing import Packing
from sparring.learners.ppo import losses, plan
from sparring.learners.ppo.absence import AbsentValues
from sparring.learners.ppo.actor import Columns, PpoActor, Sample, as_sample, evaluate
from sparring.learners.ppo.fused_update import FusedUpdate, Gradients
from sparring.learners.ppo.kernels import MAX_LOG_RATIO
from sparring.learners.ppo.minibatches import Minibatches
from sparring.learners.ppo.settings import PpoSettings
from sparring.learners.ppo.shard import Shard, Sums
from sparring.learners.ppo.steering import EntropySteering
from sparring.learners.soap import Soap
from sparring.learners.state import held
from sparring.nn.building import build_network, build_normaliser, padded
from sparring.nn.network import Network, to_rows
from sparring.nn.normaliser import Normaliser, moments
from sparring.players.critic import Sees, critic_arrays, value_units
from sparring.players.policy import Policy
from sparring.rollout.trajectory import Frame, Notes, Trajectory, for_agents
from sparring.spec.discounting import discounts
from sparring.spec.layout import layout_of
from sparring.spec.schedule import Progress, value_at

_FLAGS = ("masks", "free_masks", "acts", "starts")
_LOSSES = ("objective", "value_error")
"""The kernels know only our own."""
_NOTED = ("memory", "actions", "log_prob", "value")
STATISTICS_SAMPLES = 4096
"""About this many steps of a batch go into the running statistics of observations."""


class Ppo(Learner):
    """Collects steps with the policy held still, then fits the policy and the critic to them.

    The normalisers move only between batches, and the memory that a step started from is stored
    with it. So the first gradient step sees exactly the policy that acted.
    """

    settings: PpoSettings
    explorer: PpoActor
    footprint = staticmethod(plan.footprint)
    Settings = PpoSettings

    def __init__(self, task: Task, settings: PpoSettings) -> None:
        super().__init__(task, settings)
        self.settings = settings
        spec, rng, transfer = self.spec, self.rng, self.transfer
        self.policy = Policy(spec, self.seats, plan.policy_spec(task, settings), self.owners)
        self.policy.network.initialise(rng, 0.01, log_std=math.log(settings.initial_std))
        self._trained = self._policy_to_train()
        optimiser = Soap if settings.optimiser == "soap" else Optimiser[Network]
        self.actor = optimiser(self._trained.network, "policy", self.names, transfer)
        self.magnet = self._trained.network.clone()

        self.critic, acting_critic = None, None
        if settings.critic != "trunk":
            shape = plan.critic_shape(task, settings)
            acting_critic = build_network(shape, self.owners).initialise(rng, 0.1)
            self.critic = optimiser(
                acting_critic.to(transfer.device), "value", self.names, transfer
            )
            transfer.pair(acting_critic.flat, self.critic.network.flat)
        state = plan.state_parts(task, settings)
        state_scale = build_normaliser(settings.architecture, self.size, state)
        self.explorer = PpoActor(task, self.policy, acting_critic, state_scale)
        self.absent_values = AbsentValues(spec, self.seats)
        self._steering = EntropySteering(layout_of(spec))
        self._widest = torch.zeros(self.size)
        """The largest deviation that each agent's advantages have had."""

        trained = [slot.name not in settings.ignored_heads for slot in self.policy.heads.slots]
        self._trained_heads = torch.tensor(trained)[:, None].to(transfer.device)
        self._has_memory = bool(self.explorer.memory.size)
        self._run_length = settings.unroll if self._has_memory else 1
        self._starts = np.ones((self.rows, self.size), bool)
        self._parts: list[Columns] = []
        """The batch so far."""
        self.shard = Shard(task.worlds)
        self.fused = None
        """Set it to None for the plain path."""
        self._packing = Packing.of(spec, task.sides[0], self.policy.policy_spec)
        mirrors = spec.mirrors if settings.mirrors and not settings.features else ()
        self._reflections = [Reflection(spec, mirror) for mirror in mirrors]
        is_ours = all(getattr(type(self), name) is getattr(Ppo, name) for name in _LOSSES)
        if transfer.is_cpu and self.explorer.fused and is_ours:
            self.fused = FusedUpdate(self.policy, self.explorer.fused, self.magnet, settings)

    def objective(self, ratio: Tensor, advantage: Tensor, now: Progress) -> Tensor:
        """What the policy maximises, for each [agent, head, sample]. A subclass may change it."""
        clip, dual_clip = (value_at(x, now) for x in (self.settings.clip, self.settings.dual_clip))
        return losses.clipped_objective(ratio, advantage, clip, dual_clip)

    def value_error(self, value: Tensor, target: Tensor, now: Progress) -> Tensor:
        """What the critic minimises, in normalised units. A subclass may change it too."""
        return (value - target).square()

    def start_from(self, policy: Policy, side: int) -> None:
        super().start_from(policy, side)
        self.magnet.flat.copy_(self.actor.network.flat)

    def take_over(self, policy: Policy, side: int) -> None:
        """A fresh critic's first advantages would undo a good policy, so its own comes with it."""
        policy = policy.with_other_values(0)
        if self.policy.fits_layers_of(policy):
            self.start_from(policy, side)
        stored, explorer = policy.extras.get("critic", {}), self.explorer
        own = self.critic_of(places := self.places(side))
        if self.policy.difference_from(policy) or not _same_shapes(own, stored):
            return
        for index, agent in enumerate(range(places.start, places.stop)):
            row = {k: torch.tensor(v[index]) for k, v in stored.items() if not isinstance(v, str)}
            explorer.value_scale.adopt(
                agent, *(row[f"value_{k}"].view(1, 1) for k in ("mean", "scale"))
            )
            if explorer.critic is not None:
                explorer.critic.flat[explorer.critic.owners[agent]] = row["weights"]
            if explorer.reads_states:
                explorer.state_scale.adopt(agent, row["mean"], row["scale"])
        self.transfer.push()

    def critic_of(self, agents: slice) -> dict[str, Any]:
        explorer, values = self.explorer, self.explorer.value_scale
        units = value_units(values.mean[agents], values.scale[agents])
        if explorer.critic is None:
            return units
        central: Sees = "state" if self.spec.state else "everyone"
        scale = explorer.state_scale if explorer.reads_states else self.policy.normaliser
        sees = central if explorer.reads_states else "own"
        return units | critic_arrays(explorer.critic, agents, sees, (scale.mean, scale.scale))

    def steps_wanted(self, now: Progress) -> int:
        have = sum(len(part["acts"]) for part in self._parts)
        steps = max(value_at(self.settings.batch_size, now) / self.shard.worlds_of_all, have + 1)
        return math.ceil(math.ceil(steps) / self._run_length) * self._run_length - have

    def learn(self, trajectory: Trajectory, notes: Notes, now: Progress) -> None:
        is_full = len(trajectory.over) >= self.steps_wanted(now)
        part = self.explorer.inputs(trajectory.before) | {name: notes[name] for name in _NOTED}
        part["observations"] = self._packing.pack(part["observations"])
        if trajectory.before.free_masks.size and self.settings.follow_rules:
            part["free_masks"] = self.task.viewpoint.own(trajectory.before.free_masks)
        outcomes = self._outcomes(trajectory, notes["next_memory"], is_full, now)
        self._parts.append(part | {name: array[..., None] for name, array in outcomes.items()})
        if is_full:
            parts, self._parts = self._parts, []
            names = [name for name in parts[0] if all(name in part for part in parts)]
            joined = np.concatenate if len(parts) > 1 else itemgetter(0)
            batch = {name: joined([part[name] for part in parts]) for name in names}
            del parts
            self.update(batch, now)

    def _outcomes(
        self, trajectory: Trajectory, memory: np.ndarray, is_full: bool, now: Progress
    ) -> dict[str, np.ndarray]:
        """[step, row, agent]: what came of each decision. The last step of a batch ends it."""
        own, everyone = self.task.viewpoint.own, self.task.viewpoint.everyone
        before, after, truncated = trajectory.before, trajectory.after, own(trajectory.truncated)
        over = for_agents(everyone(trajectory.over), self.size)
        ends, goes_on = over | truncated, truncated.copy()
        if is_full:
            ends[-1], goes_on[-1] = True, truncated[-1] | ~over[-1]
        starts = np.concatenate([self._starts[None], over[:-1]])
        self._starts[...] = over[-1]
        rewards = self.task.weights.rewards(trajectory.terms, trajectory.clock, now)
        live = trajectory.live & ~before.timed_out
        return {
            "reward": self.bounded(own(rewards), now),
            "live": own(live),
            "absent": own(live & ~before.alive),
            "absent_next": own(live & ~(after.alive | trajectory.terminated)),
            "truncated": truncated,
            "steps": for_agents(everyone(trajectory.steps), self.size),
            "duration": own(trajectory.duration),
            "starts": starts,
            "ends": ends,
            "end_value": self._values_after(after, memory, goes_on),
        }

    def _values_after(self, after: Frame, memory: np.ndarray, wanted: np.ndarray) -> np.ndarray:
        """[step, row, agent], with 0 where none is wanted."""
        values, worlds = np.zeros(wanted.shape, np.float32), self.task.worlds
        moments = np.zeros((len(wanted), worlds), bool)
        steps, rows = np.divmod(np.flatnonzero(wanted) // self.size, self.rows)
        moments[steps, rows % worlds] = True
        if len(steps):
            steps, places = np.nonzero(moments)
            frame = Frame(*(array[steps, places][None] for array in after))
            views = range(0, self.rows, worlds)
            at = np.tile(steps, len(views)), np.concatenate([places + view for view in views])
            values[at] = self.explorer.values(frame, memory[at])[:, :, 0]
        return values * wanted

    def update(self, batch: Columns, now: Progress) -> None:
        """Fits one batch of [step, world, agent, feature] arrays."""
        settings = self.settings
        decided = batch["acts"] & batch["live"]
        valued = batch["live"] & ~batch["absent"]
        if self.spec.turn_based:
            # A batch can end while an agent waits, and then the value of a waiting agent is
            # needed. The first step shows the critic the same kind of moment.
            valued[1:] = decided[1:]
        batch |= {"decided": decided, "valued": valued}
        advantage, value = self._advantages(batch, now)
        sums = self.shard.summed(self._statistics(batch, advantage, value, now))
        self.absent_values.fit(sums["absent"])
        batch |= self._targets(advantage, value, sums)
        if "entropies" in sums and sums["entropies"][1]:
            share = sums["entropies"][0] / sums["entropies"][1]
            self._steering.steer(share, value_at(settings.entropy_target, now))
            self.note(uniformity=share, steering=self._steering.factor)

        count = round(value_at(settings.minibatches, now))
        passes = value_at(settings.sample_reuse, now) or round(value_at(settings.epochs, now))
        self.count_samples(produced=sums["advantages"][0, :, 0].sum())
        fit = self._fit_plainly if self.fused is None else self._fit_by_kernels
        if not self._reflections:
            fit(batch, passes, count, now, 0)
        for epoch in range(math.ceil(passes) if self._reflections else 0):
            shown = self._reflected(batch) if epoch % 2 else batch
            fit(shown, min(passes - epoch, 1), count, now, epoch * count)
        self.version += 1
        self.magnet.flat.lerp_(self.actor.network.flat, value_at(settings.magnet_rate, now))
        self.transfer.pull()
        for name in sums.keys() & self._normalisers:
            self._normalisers[name].add(sums[name])

    @property
    def _normalisers(self) -> dict[str, Normaliser]:
        """By their columns of a batch."""
        return {"observations": self.policy.normaliser, "raw_states": self.explorer.state_scale}

    def _statistics(
        self, batch: Columns, advantage: np.ndarray, value: np.ndarray, now: Progress
    ) -> Sums:
        """All that an update takes from a batch as a whole."""
        decided, valued = (_samples(batch[name])[:, :, 0] for name in ("decided", "valued"))
        sums = {
            "absent": self.absent_values.errors(batch, advantage, self.shard.is_whole),
            "returns": moments(_samples(advantage + value), valued),
            "advantages": moments(_samples(np.concatenate([advantage, value], 3)), decided),
        }
        if value_at(self.settings.entropy_target, now) or self._steering.factor > 1:
            sums["entropies"] = self._steering.entropies(batch, self.seats)
        enough = STATISTICS_SAMPLES // (8 if self.policy.network.reads_rows else 1)  # Wide rows.
        some = slice(None, None, _odd(len(decided) // enough))
        for name in self._normalisers if self.settings.normalise_observations else ():
            if batch[name].size:
                rows = _samples(batch[name])[some]
                rows = self._packing.unpack_rows(rows) if name == "observations" else rows
                sums[name] = moments(rows, decided[some])
        return sums

    def _entropy_weight(self, now: Progress) -> float:
        return value_at(self.settings.entropy, now) * self._steering.factor

    def _reflected(self, batch: Columns) -> Columns:
        """A step keeps its advantage, and its action's probability (Mittal et al., 2024)."""
        spec, mirror = self.spec, self._reflections[self.rng.integers(len(self._reflections))]
        seen = [agent.observation for agent in spec.agents[self.seats]]
        observations = mirror.views(self._packing.unpack_rows(batch["observations"]), seen)
        made: Columns = {
            name: mirror.masks(batch[name]) for name in ("masks", "free_masks") if name in batch
        }
        if batch["raw_states"].size:
            everyone = [
                part for a in spec.agents for part in padded(a.observation, spec.observation_width)
            ]
            states = [spec.states[side] or everyone for side in spec.side_of[self.seats]]
            made["raw_states"] = mirror.views(batch["raw_states"], states)
        made |= {"observations": self._packing.pack(observations)}
        return batch | made | {"actions": mirror.actions(batch["actions"])}

    def _fit_plainly(
        self, batch: Columns, passes: float, count: int, now: Progress, earlier: int
    ) -> None:
        """So many minibatches of the batch came `earlier`."""
        used, by_rows = batch["valued"][..., 0], self.policy.network.reads_rows
        cut = Minibatches(
            self._plain_columns(batch), used, self._run_length, by_rows, self.transfer.device
        )
        for index, sample in enumerate(cut.passes(passes, count, self.rng), start=earlier):
            if self._packing:
                sample["seen"] = self.policy.normaliser(self._packing.unpack(sample["seen"]))
            self._fit(sample, now, first=index == 0)
            self.note(policy_lag=index)

    def _fit_by_kernels(
        self, batch: Columns, passes: float, count: int, now: Progress, earlier: int
    ) -> None:
        assert self.fused is not None
        cut = Minibatches({}, batch["valued"][..., 0], self._run_length, True)
        for index, epoch in enumerate(cut.epochs(passes, count, self.rng, not self.shard.is_whole)):
            self._fit_fused(self.fused, batch, epoch, now, earlier + index * count)

    def _plain_columns(self, batch: Columns) -> Columns:
        names = ["masks", "acts", "actions", "log_prob", "advantage", "target", "decided", "valued"]
        names += ["memory", "starts"] if self._has_memory else []
        names += ["free_masks"] if "free_masks" in batch else []
        columns, shape = {name: batch[name] for name in names}, batch["acts"].shape[:3]
        columns["seen"] = batch["observations"]  # Packed ones are normalised as they are used.
        scales = {"states": (self.explorer.state_scale, "raw_states")}
        scales |= {} if self._packing else {"seen": (self.policy.normaliser, "observations")}
        for name, (scale, raw) in scales.items():
            columns[name] = to_rows(scale(as_sample(batch[raw]))).reshape(
                *shape, batch[raw].shape[3]
            )
        return columns

    def _advantages(self, batch: Columns, now: Progress) -> tuple[np.ndarray, np.ndarray]:
        """With the values that they are measured from."""
        shape = batch["decided"].shape
        columns = {name: batch[name] for name in ("reward", "ends")}
        columns |= self.absent_values.filled_in(batch)
        gamma = value_at(self.settings.gamma, now)
        columns["discount"] = discounts(gamma, batch["duration"])
        # Life and death are compared fairly only if both rely on estimates as much.
        misses_a_turn = batch["absent"] & (batch["duration"] > 0)
        columns["known"] = batch["acts"] | misses_a_turn | (not self.spec.turn_based)
        advantage = losses.advantages(
            **{name: np.ascontiguousarray(x).reshape(shape[0], -1) for name, x in columns.items()},
            gae_lambda=value_at(self.settings.gae_lambda, now),
        ).reshape(shape)
        return advantage, columns["value"]

    def _targets(self, advantage: np.ndarray, value: np.ndarray, sums: Sums) -> Columns:
        """The advantages, and the critic's targets in its own normalised units."""
        scale, spread = self.explorer.value_scale, Normaliser(self.size, 2)
        scale.add(sums["returns"])
        spread.add(sums["advantages"])
        self.note(value=spread.mean[:, 1, 0])
        target = _standardised(advantage + value, scale.mean.ravel(), scale.scale.ravel())
        if self.settings.normalise_advantages:
            deviation = torch.from_numpy(sums["advantages"][0, :, 0] > 1) / spread.scale[:, 0, 0]
            torch.maximum(self._widest, deviation, out=self._widest)
            least = self.settings.advantage_floor * self._widest
            scales = torch.minimum(spread.scale[:, 0, 0], 1 / least)
            advantage = _standardised(advantage, spread.mean[:, 0, 0], scales)
        return {"advantage": advantage, "target": target}

    def _fit_fused(
        self,
        fused: FusedUpdate,
        batch: Columns,
        epoch: list[np.ndarray],
        now: Progress,
        earlier: int,
    ) -> None:
        """So many minibatches of the batch came `earlier`."""
        rate, norms = value_at(self.settings.learning_rate, now), []
        max_norm = value_at(self.settings.max_gradient_norm, now)

        def descend(gradients: Gradients) -> None:
            if self.critic is not None:
                self.critic.descend_by(gradients[1][0], rate, max_norm, gradients[1][1])
            norms.append(self.actor.descend_by(gradients[0][0], rate, max_norm, gradients[0][1]))

        figures = fused.fit(batch, epoch, descend, now, self._entropy_weight(now), self.shard)
        self.count_samples(consumed=figures.pop("decisions").sum())
        first = figures.pop("most_moved")[0], figures.pop("entropies")[0]
        if not earlier:
            self._note_first(*first)
        figures["policy_gradient"], lag = np.array(norms), earlier + (len(epoch) - 1) / 2
        means = {name: own.mean(0) for name, own in figures.items()}
        self.note(len(epoch), **means, learning_rate=rate, policy_lag=lag)

    def _note_first(self, most_moved: Any, entropies: Any) -> None:
        self.note(first_ratio_error=most_moved)
        if len(slots := self.policy.heads.slots) > 1:
            self.note(**{f"entropy_{slot.name}": entropies[:, i] for i, slot in enumerate(slots)})

    def _fit(self, sample: Sample, now: Progress, first: bool) -> None:
        settings, heads = self.settings, self._trained.heads
        self.transfer.later(
            lambda n: self.count_samples(consumed=n.item()), sample["decided"].sum()
        )
        for name, column in sample.items():
            sample[name] = column.bool() if name in _FLAGS else column.float()
        log_std = self.actor.network.extra("log_std", self.actor.leaf)
        memory = sample.get("memory", sample["target"][:, :0])
        memory = memory[:, :, : sample["acts"].shape[2] // self._run_length]
        critic = (self.critic.network, self.critic.leaf) if self.critic else (None, None)
        actor = (self.actor.network, self.actor.leaf)
        outputs, value, _ = evaluate(self._trained, actor, critic, sample, memory)

        actions = sample["actions"]
        log_prob, entropy = heads.likelihood(outputs, sample["masks"], actions, log_std)
        counts = (heads.counts(actions) & self._trained_heads) * sample["decided"]
        log_ratio, weight = (log_prob - sample["log_prob"]) * counts, counts
        if settings.ratio == "joint":
            log_ratio, weight = log_ratio.sum(1, keepdim=True), sample["decided"]
        ratio = log_ratio.clamp(max=MAX_LOG_RATIO).exp()
        clip, objective = (
            value_at(settings.clip, now),
            self.objective(ratio, sample["advantage"], now),
        )

        policy_loss = -masked_mean(objective, weight).sum(1)
        by_head = masked_mean(entropy, counts)
        mean_entropy = bonus = by_head.sum(1)
        if settings.ratio == "joint":  # A head that seldom counts has little say in both terms.
            bonus = masked_mean(entropy * counts, weight).sum(1)
        value_loss = masked_mean(self.value_error(value, sample["target"], now), sample["valued"])[
            :, 0
        ]
        loss = policy_loss - self._entropy_weight(now) * bonus
        if pull := value_at(settings.magnet, now):
            inputs, own = [sample["seen"], *self._trained.identity], self.policy.memory_size
            starts = sample["starts"][:, 0] if "starts" in sample else None
            slow, _ = self.magnet.unroll(inputs, memory[:, :own], sample["acts"][:, 0], starts)
            apart = heads.divergence(outputs, slow, sample["masks"], actions, log_std.detach())
            loss = loss + pull * masked_mean(apart, counts).sum(1)
        if barrier := value_at(settings.barrier, now):
            kept = heads.mean_log_prob(outputs, sample["masks"], actions, log_std)
            loss = loss - barrier * masked_mean(kept, counts).sum(1)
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
            self._note_first(moved.amax((1, 2)), by_head)
        self.note(
            policy_loss=policy_loss,
            value_loss=value_loss,
            entropy=mean_entropy,
            clipped_share=masked_mean(moved.gt_(clip).flatten(1), weight.flatten(1)),
            policy_gradient=norm,
            learning_rate=rate,
        )

    def arrays(self) -> dict[str, Any]:
        return {**self._learned(), **self.explorer.world_arrays(), "starts": self._starts}

    def _learned(self) -> dict[str, Any]:
        return {
            "actor": self.actor.arrays(),
            "magnet": held(self.magnet.flat),
            "critic": self.critic.arrays() if self.critic else {},
            **self.explorer.statistics(),
            "steering": self._steering.log_factor,
            "widest": self._widest.numpy(),
        }

    def shared_arrays(self) -> dict[str, Any]:
        """Those that are the same in every shard."""
        return self._learned() | {"absent_values": self.absent_values.table}

    def open_batch(self) -> dict[str, Any]:
        """A shard's own: the steps since the last update, and where episodes start next."""
        return {"steps": self._parts, "starts": self._starts}

    def reopen_batch(self, saved: dict[str, Any] | None) -> None:
        """With None, the next batch starts afresh."""
        self._parts, self._starts[...] = (saved["steps"], saved["starts"]) if saved else ([], False)

    def state_dict(self) -> dict[str, Any]:
        steps = [
            {name: array[t] for name, array in part.items()}
            for part in self._parts
            for t in range(len(part["acts"]))
        ]
        return {**super().state_dict(), "steps": steps, "absent_values": self.absent_values.table}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        super().load_state_dict(state)
        self.absent_values.table[...] = state["absent_values"]
        self._parts = [{name: x[None] for name, x in step.items()} for step in state["steps"]]


def _same_shapes(one: dict[str, Any], other: dict[str, Any]) -> bool:
    first, second = ({k: getattr(v, "shape", v) for k, v in x.items()} for x in (one, other))
    return first == second


def _samples(array: np.ndarray) -> np.ndarray:
    """[step, row, agent, number] as [sample, agent, number]."""
    return array.reshape(array.shape[0] * array.shape[1], *array.shape[2:])


def _standardised(array: np.ndarray, means: Tensor, scales: Tensor) -> np.ndarray:
    """Without the normaliser's clipping, which would bias a rare large return."""
    result = np.empty_like(array)
    for agent, (mean, scale) in enumerate(zip(means.numpy(), scales.numpy(), strict=True)):
        result[:, :, agent, 0] = (array[:, :, agent, 0] - mean) * scale
    return result


def _odd(number: int) -> int:
    """A stride that does not keep landing on the same worlds, whose count is usually even."""
    return number | 1
